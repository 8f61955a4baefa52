// Loaded first: defines `conductorScript`, which ../scripts.d.ts describes, in the page's own world.
// It repeats content/scripts.js, because Chromium injects a file only once even when it is listed for both worlds.
{
  const offered = /** @type {any} */ ({});
  globalThis.conductorScript = (run) => run(offered, offered);
}

conductorScript(({}, exports) => {
  /** @type {Observe.Route[]} The requests that the site's files read. */
  exports.routes = [];
  /** @type {Observe.SocketListener[]} The site's readers of WebSockets. */
  exports.sockets = [];
});
