const TURNS_KEPT = 256;

/**
 * @typedef {object} Turn
 * @property {Chat} chat
 * @property {string[]} markers
 * @property {"requested" | "accepted" | "answered" | "ended"} state
 */

/**
 * Which chat a tab shows, and which chat each turn belongs to.
 *
 * A new chat takes an id only from its own turn, never from the address, which changes in just the same way when the
 * person opens another chat.
 */
class ChatTracker {
  /** @type {Map<string, Turn>} */
  turns = new Map();
  #site;

  /**
   * @param {SiteControls} site
   * @param {string} path
   */
  constructor(site, path) {
    this.#site = site;
    this.path = path;
    this.chat = this.#newChat(site.conversationId(path));
  }

  /** Whether a turn of the chat on show is still being answered. */
  get answering() {
    return this.#openTurns().length > 0;
  }

  /**
   * Follows the address.
   * @param {string} path
   * @param {{sending: boolean, empty: boolean}} page whether a send is under way, and whether it shows no messages
   */
  follow(path, { sending, empty }) {
    const id = this.#site.conversationId(path);
    const active = sending || this.answering;
    if (id && !this.chat.conversation_id && active) return; // The turn will say whether this is its id.
    // A temporary chat never shows its id, so only an emptied page tells that it has been left.
    const left =
      path === this.path
        ? !id && this.chat.conversation_id && empty && !active
        : !id || id !== this.chat.conversation_id;
    this.path = path;
    if (left) this.chat = this.#newChat(id);
  }

  /**
   * @param {ChatEvent} event
   * @returns {Chat} the chat that the event belongs to
   */
  take(event) {
    if (event.event === "history") return this.#chatNamed(event.conversation_id);
    if (event.event === "turn") this.#begin(event);
    const turn = this.turns.get(event.turn_id ?? "");
    if (!turn) {
      const chat = this.#chatNamed(event.conversation_id);
      // A resumed stream ends a turn without naming it.
      if (chat === this.chat && event.event === "final") this.#closeTurns();
      return chat;
    }
    // An id in a request is only a proposal until the site has taken the turn.
    const taken = event.event !== "turn" && !(event.event === "ended" && event.rejected);
    if (taken && event.conversation_id) {
      turn.chat.conversation_id ||= event.conversation_id;
      // The site has the last word on where it put the turn, whatever the address says.
      if (turn.chat.conversation_id !== event.conversation_id) turn.chat = this.#chatNamed(event.conversation_id);
    }
    if (event.event === "final") turn.state = "answered";
    else if (event.event === "ended") turn.state = "ended";
    else if (event.event === "accepted" && turn.state === "requested") turn.state = "accepted";
    return turn.chat;
  }

  /** @param {TurnEvent} event */
  #begin({ turn_id, conversation_id, markers }) {
    const addressed = this.#site.conversationId(this.path);
    // With no id in the address, only a request shows that the page has gone on to another chat.
    const shown = this.chat.conversation_id;
    if (!addressed && shown && conversation_id !== shown) this.chat = this.#newChat(null);
    // Some sites name a new chat in its first request.
    const chat = this.chat.conversation_id ? this.#chatNamed(conversation_id) : this.chat;
    if (chat === this.chat) this.#closeTurns();
    this.turns.set(turn_id, { chat, markers, state: "requested" });
    for (const id of [...this.turns.keys()].slice(0, -TURNS_KEPT)) this.turns.delete(id);
  }

  #closeTurns() {
    for (const turn of this.#openTurns()) turn.state = "ended";
  }

  #openTurns() {
    const { chat } = this;
    return [...this.turns.values()].filter(
      (turn) =>
        (turn.state === "requested" || turn.state === "accepted") &&
        (turn.chat === chat || (chat.conversation_id && turn.chat.conversation_id === chat.conversation_id)),
    );
  }

  /**
   * @param {string | null | undefined} id
   * @returns {Chat}
   */
  #chatNamed(id) {
    if (!id || id === this.chat.conversation_id) return this.chat;
    return { platform: this.#site.platform, conversation_id: id, page_key: null };
  }

  /**
   * @param {string | null} id
   * @returns {Chat}
   */
  #newChat(id) {
    return { platform: this.#site.platform, conversation_id: id, page_key: crypto.randomUUID() };
  }
}
