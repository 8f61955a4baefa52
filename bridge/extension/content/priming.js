// Puts the primer in the editor for the person to send, and a shorter one if the site does not take it whole.
conductorScript(({ until, insertion, composer, tab }, exports) => {
  // A site that refuses a message may put it back in the editor.
  const RESTORE_MS = 1_000;

  /** The primer that was last put in the editor. */
  let primer = "";
  /** @type {{message: string, chat: Chat, turn?: TurnEvent} | null} the person's message with it, until the site decides */
  let leaving = null;

  /**
   * Puts a primer above the person's own words. If that fails, the editor is left with those words.
   * @param {Chat} chat
   * @param {string} text
   * @param {string} words
   * @returns {Promise<boolean>}
   */
  async function put(chat, text, words) {
    const message = `${text.trimEnd()}\n\n${words}`;
    const { way, taken } = await composer.replace(message);
    if (way) {
      insertion.last = { text, way };
      primer = text;
      return true;
    }
    await composer.replace(words);
    const shorter = insertion.isLimit(taken) && (await shorterThan(text, message.length, taken));
    return shorter && tab.shows(chat) ? put(chat, shorter, composer.text()) : false;
  }

  /**
   * Has the site's budget lowered.
   * @param {string} text
   * @param {number} characters in the whole message
   * @param {number | null | undefined} taken_characters
   * @returns {Promise<string>} a shorter primer, if there is one
   */
  async function shorterThan(text, characters, taken_characters) {
    const answer = await tab.report({ type: "shorterPrimer", characters, taken_characters });
    return answer && answer.length < text.length ? answer : "";
  }

  /**
   * The person's task is at the end of their message, so a site that cuts it loses that first.
   * @param {string} message
   * @param {Chat} chat
   * @param {number | null | undefined} taken
   */
  async function putBack(message, chat, taken) {
    const shorter = await shorterThan(primer, message.length, taken);
    if (!taken) await until(() => composer.includes(primer), RESTORE_MS);
    if (!tab.shows(chat)) return;
    const present = composer.text();
    const kept = composer.includes(primer) ? present : `${message}\n${present}`;
    const words = composer.comparable(kept).replace(composer.comparable(primer), "").replace(/^\n+/, "");
    const isBack = await put(chat, shorter || primer, words);
    await tab.report({ type: "primerNotTaken", is_shorter: isBack && Boolean(shorter) });
  }

  /** @param {ChatEvent} event */
  function follow(event) {
    if (!leaving || event.event === "history") return;
    if (event.event === "turn") return void (leaving.turn ??= event);
    const { message, chat, turn } = leaving;
    if (event.turn_id && event.turn_id !== turn?.turn_id) return;
    leaving = null;
    if (event.event === "ended" && event.rejected) {
      if (event.reason === "too_long" && insertion.isLong(message)) void putBack(message, chat, null);
    } else if (insertion.isLimit(turn?.taken_characters ?? 0)) {
      void putBack(message, chat, turn?.taken_characters);
    }
  }

  exports.priming = {
    install() {
      tab.listeners.add(follow);
      document.addEventListener("conductor:sending", () => {
        const hasPrimer = primer !== "" && insertion.last?.text === primer && composer.includes(primer);
        leaving = hasPrimer ? { message: composer.text(), chat: tab.tracker.chat } : null;
      });
    },

    /**
     * @param {Chat} chat
     * @param {string} text
     */
    async prime(chat, text) {
      return tab.shows(chat) && (composer.includes(text) || put(chat, text, composer.text()));
    },
  };
});
