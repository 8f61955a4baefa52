// Watches each send in the page. When no observer can read its answer, warns and takes the answer from the page.
conductorScript(({ site, controls, until, askObservers, MARKER, markdown, composer, tab, inspection, trials }, exports) => {
  // A site may spend some seconds on checks between the click and its turn request.
  const UNSEEN_MS = 10_000;
  // The observers answer as soon as their queue allows. This limit is for a page in which they do not run.
  const CATCH_UP_MS = 10_000;
  const LEAVE_EDITOR_MS = 2_000;
  // How long a page that is read gets to show its Stop button.
  const START_MS = 30_000;
  const QUIET_MS = 400;
  const LONGEST_ANSWER_MS = 60 * 60_000;

  /** Follows one send in the page, until an observer reports its end or the page has shown its answer. */
  class PageWatch {
    /** @type {PageWatch | null} */
    static #current = null;
    /** @type {string | null} */
    #turnId = null;
    /** @type {"readable" | "unreadable" | null} */
    #ending = null;
    #stopped = false;
    /** @type {string | null} the last user message on the page while Stop was shown, and null until it has been */
    #userMessage = null;
    #chat = tab.tracker.chat;
    #earlierAnswers = new Map(controls.all("assistant_message").map((message) => [message, messageId(message)]));
    #earlierErrors = new Set(answerErrors());

    /** Listens for sends and stops, whether the person's or Conductor's. */
    static install() {
      addEventListener("click", PageWatch.#onClick, true);
      addEventListener("keydown", PageWatch.#onKey, true);
      tab.listeners.add(PageWatch.#onObserved);
    }

    /** @param {MouseEvent} event */
    static #onClick({ target }) {
      if (!(target instanceof Element)) return;
      tellOfPress();
      const stop = controls.around("stop", target);
      // An answer that is being written matches `stop` on some sites, and the control is a bare `div` on others.
      const isControl =
        stop?.closest('button, [role="button"]') ?? (stop && !controls.around("assistant_message", stop));
      if (isControl || mayBeUnknownStop(target)) PageWatch.#onStop();
      else if (controls.around("send", target)) PageWatch.#onPress();
    }

    /** @param {KeyboardEvent} event */
    static #onKey({ key, shiftKey, isComposing, target }) {
      if (key === "Escape" && inspection.isBusy()) PageWatch.#onStop();
      if (key !== "Enter" || shiftKey || isComposing || !(target instanceof Node)) return;
      tellOfPress();
      if (composer.element()?.contains(target)) PageWatch.#onPress();
    }

    static #onStop() {
      document.dispatchEvent(new CustomEvent("conductor:stop-clicked", { detail: tab.tracker.chat.conversation_id }));
      if (PageWatch.#current) PageWatch.#current.#stopped = true;
    }

    static #onPress() {
      const text = composer.text();
      tab.sync();
      // The last turn of a page that is read stays open for a moment after its Stop button has gone.
      const isBusy = site.definition.reading?.from_page ? controls.visible("stop") : inspection.isBusy();
      if (!text.trim() || isBusy) return;
      tab.move = null;
      trials.atSend();
      composer.announceSend();
      void new PageWatch().#run(text, null);
    }

    /** @param {ChatEvent} event */
    static #onObserved(event) {
      const watch = PageWatch.#current;
      if (event.event === "turn") {
        if (watch && (watch.#turnId ?? event.turn_id) === event.turn_id) watch.#turnId = event.turn_id;
        else void new PageWatch().#run("", event.turn_id);
      } else if (watch && (event.event === "final" || event.event === "ended")) {
        if (event.turn_id && event.turn_id !== watch.#turnId) return;
        watch.#ending = event.event === "ended" && event.reason === "unreadable" ? "unreadable" : "readable";
      }
    }

    /**
     * @param {string} text what the editor held
     * @param {string | null} turnId null when only the press has been seen
     */
    async #run(text, turnId) {
      PageWatch.#current = this;
      this.#turnId = turnId;
      tab.sending = true;
      const readsPage = !turnId && site.definition.reading?.from_page;
      if (readsPage) await this.#watchTurn(text);
      else if (!turnId) await this.#awaitTurn(text);
      if (this.#turnId) await this.#wait(() => this.#ending, LONGEST_ANSWER_MS);
      const answer = this.#ending === "unreadable" ? await this.#finishedAnswer() : null;
      const turn = { turn_id: this.#turnId, transport: "dom" };
      if (answer === "unread code") tab.observe({ event: "ended", ...turn, reason: "code_unreadable" });
      else if (answer) tab.observe({ event: "final", ...turn, via: "dom", ...answer });
      else if (readsPage && this.#turnId) tab.observe({ event: "ended", ...turn, reason: this.#whyUnanswered() });
      if (PageWatch.#current !== this) return;
      PageWatch.#current = null;
      tab.sending = false;
      tab.sync();
    }

    /**
     * Reports the turn itself when a message leaves the editor and no observer sees its request.
     * @param {string} text
     */
    async #awaitTurn(text) {
      const seen = () => this.#turnId || this.#ending;
      if (!(await this.#wait(() => seen() || !composer.text().trim(), LEAVE_EDITOR_MS))) return;
      await this.#wait(() => seen() || this.#isFinished(), UNSEEN_MS);
      if (!seen()) await this.#awaitObservers();
      if (seen() || this.#isOvertaken()) return;
      const turn = {
        turn_id: crypto.randomUUID(),
        conversation_id: this.#chat.conversation_id,
        transport: "unknown",
      };
      tab.observe({ event: "turn", ...turn, kind: "send", markers: text.match(MARKER) ?? [] });
      if (this.#answer()) tab.observe({ event: "accepted", ...turn });
      tab.observe({ event: "ended", ...turn, reason: "unreadable" });
    }

    /**
     * On a site that is always read from the page, no observer is waited for, and nothing is wrong.
     * @param {string} text
     */
    async #watchTurn(text) {
      if (!(await this.#wait(() => !composer.text().trim(), UNSEEN_MS)) || this.#isOvertaken()) return;
      const turn = { turn_id: crypto.randomUUID(), conversation_id: null, transport: "dom" };
      tab.observe({ event: "turn", ...turn, kind: "send", markers: text.match(MARKER) ?? [] });
      if (await this.#wait(() => controls.visible("stop") || this.#userMessage !== null || this.#answer(), START_MS)) {
        if (!this.#isOvertaken()) tab.observe({ event: "accepted", ...turn });
        await this.#wait(() => controls.visible("stop") || this.#userMessage !== null, UNSEEN_MS);
      }
      this.#ending = "unreadable";
    }

    #whyUnanswered() {
      return this.#stopped || this.#isOvertaken() ? "stopped" : "error";
    }

    /** On a busy machine, the page can show a whole answer before the observers have read its request. */
    async #awaitObservers() {
      const token = crypto.randomUUID();
      const request = new CustomEvent("conductor:catch-up", { detail: token });
      await askObservers(request, "conductor:caught-up", (got) => this.#wait(() => got.includes(token), CATCH_UP_MS));
    }

    /** @returns {Promise<(Answer & {conversation_id: string | null}) | "unread code" | null>} */
    async #finishedAnswer() {
      await this.#wait(() => !controls.visible("stop"), LONGEST_ANSWER_MS);
      // A page may go on drawing for a moment after its Stop button has gone.
      for (let changing = true; changing;) {
        const text = this.#answer()?.textContent;
        changing = Boolean(await until(() => this.#answer()?.textContent !== text, QUIET_MS));
      }
      const message = this.#answer();
      const hasBodies = controls.selectors("message_body").length > 0;
      const body = message && hasBodies ? controls.all("message_body", message).at(-1) : message;
      const brokeOff = this.#stopped || answerErrors().some((error) => !this.#earlierErrors.has(error));
      if (!message || !body || brokeOff || !this.#isFinished() || !this.#isSameChat()) return null;
      const [code, thinking] = [controls.all("code_block", body), controls.all("thinking", body)];
      const raw_text = markdown.toMarkdown(body, new Set(code), new Set(thinking));
      // Editors draw only the lines that are near the screen. CodeMirror leaves a gap for the others, and Monaco no sign.
      if (body.querySelector(".cm-gap, .monaco-editor") || markdown.hasStrayInstruction(raw_text)) return "unread code";
      return {
        conversation_id: this.#chat.conversation_id ?? site.conversationId(site.pathOf(location)),
        assistant_message_id: messageId(message) ?? `#${controls.all("assistant_message").length}`,
        raw_text,
      };
    }

    /**
     * Like `until`, but notes the Stop button on the way, and ends early on a later send or a change of chat.
     * @param {() => unknown} condition
     * @param {number} timeoutMs
     */
    #wait(condition, timeoutMs) {
      return until(() => {
        // A page may show Stop before it has drawn the message that was sent.
        const mayBeEarlier = this.#userMessage === null || (!site.hasIdsInTraffic && !tab.move);
        if (mayBeEarlier && controls.visible("stop")) this.#userMessage = controls.lastUserMessage();
        return this.#isOvertaken() || condition();
      }, timeoutMs);
    }

    #isOvertaken() {
      return PageWatch.#current !== this || tab.tracker.chat !== this.#chat;
    }

    /** The Stop button has come and gone, and there is a new answer: the page's only positive sign of an end. */
    #isFinished() {
      return this.#userMessage !== null && !controls.visible("stop") && Boolean(this.#answer());
    }

    /** Whether the page still shows this send's chat. A new one with no id yet is known by its only user message. */
    #isSameChat() {
      if (this.#isOvertaken() || controls.lastUserMessage() !== this.#userMessage) return false;
      return tab.shows(this.#chat) || (!this.#chat.conversation_id && controls.all("user_message").length === 1);
    }

    #answer() {
      const last = controls.all("assistant_message").at(-1);
      return last?.textContent?.trim() && this.#earlierAnswers.get(last) !== messageId(last) ? last : undefined;
    }
  }

  /** For a definition whose requests count only after a press. */
  function tellOfPress() {
    if (!site.definition.reading?.streams?.some(({ requests }) => requests.some((one) => one.after_press))) return;
    const detail = JSON.stringify({ text: composer.text(), is_busy: inspection.isBusy() });
    document.dispatchEvent(new CustomEvent("conductor:pressed", { detail }));
  }

  /** @param {Element} message */
  const messageId = (message) => site.messageId(message);

  /**
   * When no selector finds Stop during an answer, as with a translated label, any of the composer's buttons may be it.
   * @param {Element} target
   */
  function mayBeUnknownStop(target) {
    const isButton = target.closest('button, [role="button"]') !== null;
    return isButton && tab.tracker.answering && !controls.visible("stop") && composer.owns(target);
  }

  function answerErrors() {
    return controls.all(
      "answer_error",
      document,
      (error) => Boolean(error.textContent?.trim()) && error.checkVisibility(),
    );
  }

  exports.PageWatch = PageWatch;
});
