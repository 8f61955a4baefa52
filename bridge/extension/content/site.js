// Asks the background which site this is. The later scripts run once it is known, and never on a page that is no site's.
conductorScript(({ holdUntil, siteFrom }, exports) => {
  const TRIES = 12;
  const LONGEST_RETRY_MS = 2_000;

  const site = /** @type {SiteControls} */ ({});
  /** @type {string | undefined} */
  let reading;

  function tellObservers() {
    if (reading) document.dispatchEvent(new CustomEvent("conductor:reading", { detail: reading }));
  }

  /** @param {SiteDefinition | null} definition */
  function define(definition) {
    if (definition) Object.assign(site, siteFrom(definition));
    const before = reading;
    reading = JSON.stringify(definition?.reading ?? {});
    if (reading !== before) tellObservers();
  }

  /** @returns {Promise<SiteDefinition | null>} */
  async function ask() {
    for (let tries = 0; tries < TRIES && chrome.runtime?.id; tries++) {
      // A background that is still starting fails the call, or lets it go unanswered.
      const answer = await chrome.runtime.sendMessage({ type: "definition" }).catch(() => null);
      if (answer) return answer.definition;
      await new Promise((resolve) => setTimeout(resolve, Math.min(50 * 2 ** tries, LONGEST_RETRY_MS)));
    }
    return null;
  }

  // Firefox also injects into tabs that are already open, where the observers would miss streams or see each one twice.
  // Such a tab stays silent, as it does in Chromium, and the popup asks for a reload.
  const asked = document.readyState === "loading" ? ask() : Promise.resolve(null);
  const held = holdUntil(asked.then((definition) => definition && Object.assign(site, siteFrom(definition))));
  // The observers keep the traffic until they are told, so they are told only once the later scripts listen.
  void held.finally(async () => define(await asked));
  document.addEventListener("conductor:wants-reading", tellObservers);

  exports.site = site;
  exports.define = define;
});
