// The last resort, for a turn whose answer no observer can read: warn, and take the finished answer from the page.

// A site may spend some seconds on checks between the click and its turn request.
const UNSEEN_MS = 10_000;
// The observers answer as soon as their queue allows. This is for a page in which they do not run.
const CATCH_UP_MS = 10_000;
const LEAVE_EDITOR_MS = 2_000;
const QUIET_MS = 400;
const LONGEST_ANSWER_MS = 60 * 60_000;

/** Follows one send in the page, until an observer accounts for it or the page has shown its answer. */
class PageWatch {
  /** @type {PageWatch | null} */
  static #current = null;
  /** @type {string | null} */
  #turnId = null;
  /** @type {"readable" | "unreadable" | null} */
  #ending = null;
  #stopped = false;
  /** @type {string | null} the last question on the page while Stop was shown, and null until it has been */
  #question = null;
  #chat = session.tracker.chat;
  #earlierAnswers = new Map(controls.all("assistant_message").map((message) => [message, messageId(message)]));
  #earlierErrors = new Set(answerErrors());

  /** Listens for sends and stops, whether the person's or Conductor's. */
  static install() {
    addEventListener("click", PageWatch.#onClick, true);
    addEventListener("keydown", PageWatch.#onKey, true);
    session.listeners.add(PageWatch.#onObserved);
  }

  /** @param {MouseEvent} event */
  static #onClick({ target }) {
    if (!(target instanceof Element)) return;
    if (controls.around("stop", target)?.closest('button, [role="button"]')) PageWatch.#onStop();
    else if (controls.around("send", target)) PageWatch.#onPress();
  }

  /** @param {KeyboardEvent} event */
  static #onKey({ key, shiftKey, isComposing, target }) {
    if (key === "Escape" && inspection.isBusy()) PageWatch.#onStop();
    if (key !== "Enter" || shiftKey || isComposing || !(target instanceof Node)) return;
    if (composer.element()?.contains(target)) PageWatch.#onPress();
  }

  static #onStop() {
    if (PageWatch.#current) PageWatch.#current.#stopped = true;
  }

  static #onPress() {
    const text = composer.text();
    session.sync();
    if (text.trim() && !inspection.isBusy()) void new PageWatch().#run(text, null);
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
    session.sending = true;
    if (!turnId) await this.#awaitTurn(text);
    if (this.#turnId) await this.#wait(() => this.#ending, LONGEST_ANSWER_MS);
    const answer = this.#ending === "unreadable" ? await this.#finishedAnswer() : null;
    if (answer) session.observe({ event: "final", turn_id: this.#turnId, transport: "dom", via: "dom", ...answer });
    if (PageWatch.#current !== this) return;
    PageWatch.#current = null;
    session.sending = false;
    session.sync();
  }

  /**
   * Stands in for the observers when a message leaves the editor and none of them sees it go.
   * @param {string} text
   */
  async #awaitTurn(text) {
    const seen = () => this.#turnId || this.#ending;
    if (!(await this.#wait(() => seen() || !composer.text().trim(), LEAVE_EDITOR_MS))) return;
    await this.#wait(() => seen() || this.#isFinished(), UNSEEN_MS);
    if (!seen()) await this.#awaitObservers();
    if (seen() || this.#isOvertaken()) return;
    const turn = { turn_id: crypto.randomUUID(), conversation_id: this.#chat.conversation_id, transport: "unknown" };
    session.observe({ event: "turn", ...turn, kind: "send", markers: text.match(MARKER) ?? [] });
    if (this.#answer()) session.observe({ event: "accepted", ...turn });
    session.observe({ event: "ended", ...turn, reason: "unreadable" });
  }

  /** On a busy machine, the page can show a whole answer before the observers have read its request. */
  async #awaitObservers() {
    const token = crypto.randomUUID();
    let caughtUp = false;
    /** @param {Event} event */
    const listener = (event) => {
      caughtUp ||= /** @type {CustomEvent} */ (event).detail === token;
      recheck();
    };
    document.addEventListener("conductor:caught-up", listener);
    document.dispatchEvent(new CustomEvent("conductor:catch-up", { detail: token }));
    await this.#wait(() => caughtUp, CATCH_UP_MS);
    document.removeEventListener("conductor:caught-up", listener);
  }

  async #finishedAnswer() {
    await this.#wait(() => !controls.visible("stop"), LONGEST_ANSWER_MS);
    // A page may go on drawing for a moment after its Stop button has gone.
    for (let changing = true; changing;) {
      const text = this.#answer()?.textContent;
      changing = Boolean(await until(() => this.#answer()?.textContent !== text, QUIET_MS));
    }
    const message = this.#answer();
    const body = message && controls.all("message_body", message).at(-1);
    const brokeOff = this.#stopped || answerErrors().some((error) => !this.#earlierErrors.has(error));
    if (!body || brokeOff || !this.#isFinished() || !this.#isSameChat()) return null;
    return {
      conversation_id: this.#chat.conversation_id ?? site.conversationId(location.pathname),
      assistant_message_id: messageId(message) ?? `#${controls.all("assistant_message").length}`,
      raw_text: toMarkdown(body),
    };
  }

  /**
   * Like `until`, but notes the Stop button on the way, and ends when this send has been overtaken.
   * @param {() => unknown} condition
   * @param {number} timeoutMs
   */
  #wait(condition, timeoutMs) {
    return until(() => {
      if (this.#question === null && controls.visible("stop")) this.#question = lastQuestion();
      return this.#isOvertaken() || condition();
    }, timeoutMs);
  }

  #isOvertaken() {
    return PageWatch.#current !== this || session.tracker.chat !== this.#chat;
  }

  /** The Stop button has come and gone, and there is a new answer: the page's only positive sign of an end. */
  #isFinished() {
    return this.#question !== null && !controls.visible("stop") && Boolean(this.#answer());
  }

  /** A new chat may take the address's id only if the page still shows its one question. */
  #isSameChat() {
    if (this.#isOvertaken() || lastQuestion() !== this.#question) return false;
    return this.#chat.conversation_id ? session.shows(this.#chat) : controls.all("user_message").length === 1;
  }

  #answer() {
    const last = controls.all("assistant_message").at(-1);
    return last?.textContent?.trim() && this.#earlierAnswers.get(last) !== messageId(last) ? last : undefined;
  }
}

/** @param {Element} message */
function messageId(message) {
  return message.getAttribute("data-message-id");
}

function lastQuestion() {
  return controls.all("user_message").at(-1)?.textContent ?? null;
}

function answerErrors() {
  return controls.all(
    "answer_error",
    document,
    (error) => Boolean(error.textContent?.trim()) && error.checkVisibility(),
  );
}
