// Loaded first in a page that is being learned. The content scripts are held back there, and so would be any later file.
{
  const offered = /** @type {any} */ ({});
  globalThis.conductorScript = (run) => run(offered, offered);
}
