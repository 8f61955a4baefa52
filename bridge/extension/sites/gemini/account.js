// Who is signed in to Gemini. The page's data holds a secret too, so only the one key is read.
"use strict";
conductorScript(({ turns, exchanges }, exports) => {
  function report() {
    const id = Reflect.get(globalThis, "WIZ_global_data")?.S06Grb;
    if (typeof id === "string") turns.emit({ event: "account", account_id: id || null });
  }

  document.addEventListener("DOMContentLoaded", () => exchanges.enqueue(report));
  exports.geminiAccount = { report };
});
