// Loaded last: takes the namespace out of the page's sight, and installs the hooks.
(() => {
  "use strict";
  const { installers } = ConductorObserver;
  Reflect.deleteProperty(globalThis, "ConductorObserver");
  for (const install of installers) install();
})();
