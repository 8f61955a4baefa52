// The last resort, for a turn whose answer no observer can read: warn, and take the finished answer from the page.

// A site may spend some seconds on checks between the click and its turn request.
const UNSEEN_MS = 10_000;
const LEAVE_EDITOR_MS = 2_000;
const QUIET_MS = 400;
const LONGEST_ANSWER_MS = 60 * 60_000;

/** Follows one send in the page, until an observer accounts for it or the page has shown its answer. */
class PageWatch {
  /** @type {PageWatch | null} */
  static current = null;
  /** @type {string | null} */
  turnId = null;
  /** The person stopped the answer, or another send has begun. */
  cancelled = false;
  /** @type {"readable" | "unreadable" | null} */
  #ending = null;
  #sawStop = false;
  #chat = session.tracker.chat;
  #earlier = new Map(
    controls.all("assistant_message").map((message) => [message, message.getAttribute("data-message-id")]),
  );
  #earlierErrors = new Set(PageWatch.#errors());
  /** @type {string | undefined} */
  #question;

  /** Listens for sends and stops, whether the person's or Conductor's. */
  static install() {
    addEventListener(
      "click",
      ({ target }) => {
        if (!(target instanceof Element)) return;
        if (controls.around("stop", target)?.matches("button")) PageWatch.#cancel();
        else if (controls.around("send", target)) PageWatch.#onPress();
      },
      true,
    );
    addEventListener(
      "keydown",
      ({ key, shiftKey, isComposing, target }) => {
        if (key === "Escape" && inspection.isBusy()) PageWatch.#cancel();
        if (key !== "Enter" || shiftKey || isComposing || !(target instanceof Node)) return;
        if (composer.element()?.contains(target)) PageWatch.#onPress();
      },
      true,
    );
    session.listeners.add((event) => {
      if (event.event === "history") return;
      const watch = PageWatch.current;
      if (event.event === "turn" && watch?.turnId !== event.turn_id) {
        if (watch && !watch.turnId && !watch.cancelled) watch.turnId = event.turn_id;
        else void PageWatch.#begin().#follow(event.turn_id);
      } else if (
        watch &&
        (event.event === "final" || event.event === "ended") &&
        (event.turn_id ?? watch.turnId) === watch.turnId
      ) {
        watch.#ending = event.event === "ended" && event.reason === "unreadable" ? "unreadable" : "readable";
      }
    });
  }

  static #cancel() {
    if (PageWatch.current) PageWatch.current.cancelled = true;
    recheck();
  }

  static #begin() {
    PageWatch.#cancel();
    return (PageWatch.current = new PageWatch());
  }

  static #onPress() {
    const text = composer.text();
    session.sync();
    if (text.trim() && !inspection.isBusy()) void PageWatch.#begin().#followPress(text);
  }

  static #errors() {
    return controls.all(
      "answer_error",
      document,
      (element) => Boolean(element.textContent?.trim()) && element.checkVisibility(),
    );
  }

  /** @param {string} text what the editor held */
  async #followPress(text) {
    const accounted = () => this.turnId || this.#ending || PageWatch.current !== this;
    session.unseenSends++;
    const left = await until(() => (this.#isFinished(), accounted() || !composer.text().trim()), LEAVE_EDITOR_MS);
    if (left) await until(() => accounted() || this.#isFinished(), UNSEEN_MS);
    if (left && !accounted() && session.tracker.chat === this.#chat) {
      const turn = {
        turn_id: (this.turnId = crypto.randomUUID()),
        conversation_id: this.#chat.conversation_id,
        transport: "unknown",
      };
      session.observe({ event: "turn", ...turn, kind: "send", markers: text.match(MARKER) ?? [] });
      if (this.#sawStop && this.#answer()) session.observe({ event: "accepted", ...turn });
      session.observe({ event: "ended", ...turn, reason: "unreadable" });
    }
    session.unseenSends--;
    if (this.turnId) await this.#follow(this.turnId);
    else this.cancelled = true;
    session.sync();
  }

  /** @param {string} turnId */
  async #follow(turnId) {
    this.turnId = turnId;
    await until(() => this.cancelled || this.#ending || (!this.#sawStop && void this.#isFinished()), LONGEST_ANSWER_MS);
    if (this.#ending !== "unreadable") return;
    session.unseenSends++;
    const answer = await this.#finishedAnswer();
    session.unseenSends--;
    if (answer) session.observe({ event: "final", turn_id: turnId, transport: "dom", via: "dom", ...answer });
    session.sync();
  }

  async #finishedAnswer() {
    const failed = () =>
      this.cancelled ||
      session.tracker.chat !== this.#chat ||
      PageWatch.#errors().some((error) => !this.#earlierErrors.has(error));
    await until(() => failed() || this.#isFinished() || !this.#sawStop, LONGEST_ANSWER_MS);
    // A page may go on drawing for a moment after its Stop button has gone.
    for (let text = this.#answer()?.textContent; await until(() => this.#answer()?.textContent !== text, QUIET_MS);) {
      text = this.#answer()?.textContent;
    }
    const message = this.#answer();
    const [body] = message ? controls.all("message_body", message).slice(-1) : [];
    const questions = controls.all("user_message");
    const addressed = site.conversationId(location.pathname);
    // A new chat takes the address's id only if the page still shows its one question.
    const isSameChat = this.#chat.conversation_id ? session.shows(this.#chat) : questions.length === 1;
    if (failed() || !this.#isFinished() || !message || !body || !isSameChat) return null;
    if (questions.at(-1)?.textContent !== this.#question) return null;
    return {
      conversation_id: this.#chat.conversation_id ?? addressed,
      assistant_message_id: message.getAttribute("data-message-id") ?? `#${controls.all("assistant_message").length}`,
      raw_text: toMarkdown(body),
    };
  }

  /** The Stop button has come and gone, and there is a new answer: the page's only positive sign of an end. */
  #isFinished() {
    const stopShown = Boolean(controls.visible("stop"));
    if (stopShown) {
      this.#sawStop = true;
      this.#question = controls.all("user_message").at(-1)?.textContent ?? undefined;
    }
    return this.#sawStop && !stopShown && Boolean(this.#answer()?.textContent?.trim());
  }

  #answer() {
    const last = controls.all("assistant_message").at(-1);
    return last && this.#earlier.get(last) !== last.getAttribute("data-message-id") ? last : undefined;
  }
}
