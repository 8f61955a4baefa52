// Tells the server which of the selectors that were set there do not work, so that it can show them as failing.
conductorScript(({ site, controls, tab }, exports) => {
  /** Both are on the page whenever a message is sent. Any other control may be absent for good reason. */
  const PRESENT_AT_SEND = /** @type {Control[]} */ (["composer", "send"]);

  /** @param {string} selector @returns {Trial} */
  function trial(selector) {
    try {
      return document.querySelector(selector) ? "matched" : "unmatched";
    } catch {
      return "refused";
    }
  }

  /** @param {[selector: string, trial: Trial][]} found */
  function report(found) {
    if (found.length > 0) void tab.post({ type: "tried", chat: tab.tracker.chat, trials: Object.fromEntries(found) });
  }

  exports.trials = {
    parseAll() {
      const all = [controls.overrides, site.selectors].flatMap((table) => Object.values(table).flat());
      report(all.filter((selector) => trial(selector) === "refused").map((selector) => [selector, "refused"]));
    },

    /** A list may hold a selector for each of a site's layouts, so it fails only if none of them matches. */
    atSend() {
      report(
        PRESENT_AT_SEND.flatMap((control) => {
          const usable = (controls.overrides[control] ?? []).filter((selector) => trial(selector) !== "refused");
          const outcome = usable.some((selector) => trial(selector) === "matched") ? "matched" : "unmatched";
          return usable.map((selector) => /** @type {[string, Trial]} */ ([selector, outcome]));
        }),
      );
    },
  };
});
