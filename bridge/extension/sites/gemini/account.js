// Who is signed in to Gemini. The page's data holds a secret too, so only the one key is read.
(() => {
  "use strict";
  const { installers, turns, exchanges } = ConductorObserver;

  function report() {
    const id = Reflect.get(globalThis, "WIZ_global_data")?.S06Grb;
    if (typeof id === "string") turns.emit({ event: "account", account_id: id || null });
  }

  installers.push(() => document.addEventListener("DOMContentLoaded", () => exchanges.enqueue(report)));
  ConductorObserver.geminiAccount = { report };
})();
