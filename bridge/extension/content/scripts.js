// Loaded first: defines `conductorScript`, which ../scripts.d.ts describes, in the world that the page cannot see.
{
  const offered = /** @type {any} */ ({});
  globalThis.conductorScript = (run) => run(offered, offered);
}

conductorScript(({}, exports) => {
  /** @type {Record<string, SiteControls>} Each site's `controls.js` adds its own. */
  exports.sites = {};
});
