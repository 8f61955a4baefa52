// Chrome freezes a hidden tab after some minutes, unless the tab holds a Web Lock. The lock is taken in the page's own
// world, because Firefox gives up a content script's lock at once.
"use strict";
conductorScript(() => {
  /** @type {((value: null) => void) | null} */
  let release = null;

  document.addEventListener("conductor:stay-awake", (event) => {
    if (!(/** @type {CustomEvent} */ (event).detail)) {
      release?.(null);
      release = null;
    } else if (!release) {
      const released = new Promise((resolve) => (release = resolve));
      void navigator.locks.request("conductor", { mode: "shared" }, () => released);
    }
  });
});
