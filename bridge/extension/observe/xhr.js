// The hook on XMLHttpRequest.
"use strict";
conductorScript(({ exchanges }) => {
  const [HEADERS_RECEIVED, DONE] = [2, 4];
  const EVENTS = ["readystatechange", "progress"];

  /** @type {WeakMap<XMLHttpRequest, {method: string, url: string}>} */
  const opened = new WeakMap();
  /** @type {Map<XMLHttpRequest, {tap: Observe.Tap, headSeen: boolean, offset: number}>} */
  const running = new Map();

  /** @param {XMLHttpRequest} xhr @param {Observe.Ending} how */
  function finish(xhr, how) {
    running.get(xhr)?.tap.end(how);
    running.delete(xhr);
  }

  /** @param {XMLHttpRequest} xhr One whose response is not text, and so comes all at once. */
  function parsedResponse(xhr) {
    try {
      if (xhr.responseType === "arraybuffer") return new Uint8Array(xhr.response.slice(0));
      return xhr.responseType === "json" ? JSON.stringify(xhr.response) : null;
    } catch {
      // The page had it first, and may have transferred the buffer or made the objects circular.
      return null;
    }
  }

  // The page's listeners may run before ours, and act on what they read: abort, reuse the object, or close the session
  // in a new request. So this also runs ahead of each of those calls.
  function catchUp() {
    for (const [xhr, state] of running) {
      if (xhr.readyState >= HEADERS_RECEIVED && xhr.status !== 0) {
        // Asking for a header by name logs an error in the page when a cross-origin response does not expose it.
        const header = (/** @type {string} */ name) =>
          xhr.getAllResponseHeaders().includes(`${name}:`) ? xhr.getResponseHeader(name) : null;
        if (!state.headSeen) state.tap.head(xhr.status, header);
        state.headSeen = true;
        const text = xhr.responseType === "" || xhr.responseType === "text" ? xhr.responseText : "";
        if (text.length > state.offset) state.tap.data(text.slice(state.offset));
        state.offset = text.length;
        const whole = xhr.readyState === DONE && parsedResponse(xhr);
        if (whole) state.tap.data(whole);
      }
      if (xhr.readyState === DONE) finish(xhr, xhr.status === 0 ? "failed" : "closed");
    }
  }

  /** @param {"open" | "send" | "abort"} method @param {(xhr: XMLHttpRequest, args: unknown[]) => void} observe */
  function before(method, observe) {
    const { prototype } = XMLHttpRequest;
    /** @type {Function} */
    const original = prototype[method];
    const hooked = new Proxy(original, {
      apply(target, xhr, args) {
        try {
          catchUp();
          observe(xhr, args);
        } catch {
          // The browser's own method tells the page what is wrong with its call.
        }
        return Reflect.apply(target, xhr, args);
      },
    });
    Object.assign(prototype, { [method]: hooked });
  }

  before("open", (xhr, [method, url]) => {
    finish(xhr, "aborted");
    opened.set(xhr, { method: String(method), url: String(url) });
  });
  before("send", (xhr, [body]) => {
    const request = opened.get(xhr);
    opened.delete(xhr);
    const tap = request && exchanges.watch("xhr", request.method, request.url, body);
    if (!tap) return;
    running.set(xhr, { tap, headSeen: false, offset: 0 });
    for (const type of EVENTS) xhr.addEventListener(type, catchUp);
  });
  before("abort", (xhr) => finish(xhr, "aborted"));
});
