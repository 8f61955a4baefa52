// Loaded first: defines `conductorScript`, which ../scripts.d.ts describes, in the world that the page cannot see.
{
  const offered = /** @type {any} */ ({});
  globalThis.conductorScript = (run) => (offered.held ? offered.held.push(run) : run(offered, offered));
}

conductorScript(({}, exports) => {
  /**
   * Keeps the later files from running until `condition` resolves, and for good if its value is false.
   * @param {Promise<unknown>} condition
   */
  exports.holdUntil = async (condition) => {
    /** @type {Function[]} */
    const held = [];
    Object.assign(exports, { held });
    if (!(await condition)) return;
    Object.assign(exports, { held: null });
    for (const run of held) run(exports, exports);
  };
});
