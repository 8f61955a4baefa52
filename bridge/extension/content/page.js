// Finding the site's controls, and waiting for the page to change.
conductorScript(({ site }, exports) => {
  exports.controls = {
    /** @type {Selectors} those set in the console, which are tried before the site's own */
    overrides: {},

    /** @param {Control} name */
    selectors(name) {
      return [...(this.overrides[name] ?? []), ...(site.selectors[name] ?? [])].filter((selector) => {
        try {
          document.createDocumentFragment().querySelector(selector);
          return true;
        } catch {
          return false; // One mistyped override must not stop the other selectors from being tried.
        }
      });
    },

    /**
     * The matches of the first selector that has any.
     * @param {Control} name
     * @param {ParentNode} root
     * @param {(element: HTMLElement) => boolean} accept
     * @returns {HTMLElement[]}
     */
    all(name, root = document, accept = () => true) {
      for (const selector of this.selectors(name)) {
        const found = /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]).filter(accept);
        if (found.length) return found;
      }
      return [];
    },

    /**
     * @param {Control} name
     * @param {ParentNode} root
     * @returns {HTMLElement | undefined}
     */
    visible(name, root = document) {
      return this.all(name, root, (element) => element.checkVisibility({ visibilityProperty: true }))[0];
    },

    /**
     * @param {Control} name
     * @param {Element} element
     */
    around(name, element) {
      return (
        this.selectors(name)
          .map((selector) => element.closest(selector))
          .find(Boolean) ?? null
      );
    },

    lastUserMessage() {
      return this.all("user_message").at(-1)?.textContent ?? null;
    },
  };

  /** @type {Set<() => void>} */
  const waiters = new Set();
  const pageChanges = new MutationObserver(recheck);
  document.addEventListener("visibilitychange", recheck);

  /** Has every `until` test its condition again. */
  function recheck() {
    for (const check of [...waiters]) check();
  }

  /**
   * Waits for a condition. It is tested on changes, not on a timer, which a hidden tab would slow down.
   * @template T
   * @param {() => T} condition
   * @param {number} [timeoutMs]
   * @returns {Promise<T | null>} its first true value, or null when the time is up
   */
  function until(condition, timeoutMs) {
    return new Promise((resolve) => {
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => finish(condition() || null), timeoutMs);
      /** @param {T | null} value */
      function finish(value) {
        clearTimeout(timer);
        waiters.delete(check);
        if (!waiters.size) pageChanges.disconnect();
        resolve(value);
      }
      function check() {
        const value = condition();
        if (value) finish(value);
      }
      if (!waiters.size)
        pageChanges.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      waiters.add(check);
      check();
    });
  }

  /** Lets the page's own scripts run. Unlike a timer, a message is not slowed in a hidden tab. */
  function nextTask() {
    return new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(null);
    });
  }

  /**
   * Dispatches a request to the observers, and collects the `detail` of each reply while `wait` runs.
   * @param {CustomEvent} request
   * @param {string} replyType
   * @param {(replies: unknown[]) => Promise<unknown>} wait
   */
  async function askObservers(request, replyType, wait) {
    /** @type {unknown[]} */
    const replies = [];
    /** @param {Event} event */
    const listener = (event) => {
      replies.push(/** @type {CustomEvent} */ (event).detail);
      recheck();
    };
    document.addEventListener(replyType, listener);
    document.dispatchEvent(request);
    await wait(replies);
    document.removeEventListener(replyType, listener);
    return replies;
  }

  exports.recheck = recheck;
  exports.until = until;
  exports.nextTask = nextTask;
  exports.askObservers = askObservers;
});
