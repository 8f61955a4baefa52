// Loaded last, before the page's own code runs: removes the only global that the observers have.
Reflect.deleteProperty(globalThis, "conductorScript");
