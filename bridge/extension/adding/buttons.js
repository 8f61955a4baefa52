// Finds an unknown page's Send and Stop, by watching the buttons beside its editor through one turn.
conductorScript(({ pageSelectors }, exports) => {
  const { simple, ancestors, isVisible, visible, unique } = pageSelectors;
  const BUTTON = 'button, [role="button"]';
  const SEND = /send|submit/i;
  const STOP = /stop|abort|cancel|interrupt|square/i;
  const LEVELS = 6;

  /** @param {Element} button */
  const wordsOf = (button) => [button.textContent, ...simple(button)].join(" ");

  /**
   * Nearest first.
   * @param {Element} editor
   */
  function beside(editor) {
    const areas = ancestors(editor).slice(0, LEVELS);
    return [...new Set(areas.flatMap((area) => [...area.querySelectorAll(BUTTON)]))].filter(isVisible);
  }

  /**
   * @param {string[]} selectors
   * @param {RegExp} hint
   */
  const best = (selectors, hint) => selectors.find((selector) => hint.test(selector)) ?? selectors[0];

  class ButtonWatch {
    /** @type {Set<string>} what has matched a button while no answer was being written */
    #idle = new Set();
    /** @type {Map<string, boolean>} what has matched only during the answer, and whether its button says Stop */
    #busy = new Map();
    /** @type {string[]} */
    #send = [];

    /** @param {Element} editor */
    noteIdle(editor) {
      for (const button of beside(editor)) for (const selector of simple(button)) this.#idle.add(selector);
    }

    /**
     * @param {Element} editor
     * @param {Element | null} clicked null when the person pressed Enter
     */
    notePress(editor, clicked) {
      this.noteIdle(editor);
      const buttons = beside(editor);
      // "Send feedback" is also a button, so one that was not clicked must say nothing else.
      const saysSend = (/** @type {Element} */ button) =>
        SEND.test(simple(button).join(" ")) && /^\s*(?:send|submit)?(?: message)?\s*$/i.test(button.textContent ?? "");
      const button = clicked ?? buttons.find(saysSend);
      this.#send = button ? unique(button) : [];
      this.#busy.clear();
    }

    /** @param {Element} editor */
    noteBusy(editor) {
      for (const button of beside(editor)) {
        const fresh = simple(button).filter((selector) => !this.#idle.has(selector));
        const saysStop = STOP.test(wordsOf(button));
        for (const selector of fresh) if (!this.#busy.has(selector)) this.#busy.set(selector, saysStop);
      }
    }

    /** @param {Element} button */
    isStop(button) {
      return [...this.#busy].some(([selector, saysStop]) => saysStop && button.matches(selector));
    }

    /** @returns {"unseen" | "shown" | "gone"} that of a button which says that it is Stop */
    get stopState() {
      const named = [...this.#busy].filter(([selector]) => STOP.test(selector)).map(([selector]) => selector);
      if (!named.length) return "unseen";
      return named.some((selector) => visible(selector).length) ? "shown" : "gone";
    }

    /** @returns {Selectors} once the answer is complete */
    selectors() {
      const gone = [...this.#busy].filter(([selector]) => !visible(selector).length);
      const saying = gone.filter(([, saysStop]) => saysStop);
      const stops = (saying.length ? saying : gone).map(([selector]) => selector);
      const [send, stop] = [best(this.#send, SEND), best(stops, STOP)];
      return { ...(send && { send: [send] }), ...(stop && { stop: [stop] }) };
    }
  }

  exports.ButtonWatch = ButtonWatch;
});
