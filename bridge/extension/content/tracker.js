// Following the tab from one chat to the next.
conductorScript(({}, exports) => {
  const TURNS_KEPT = 256;
  const IDS_KEPT = 256;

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
   * person opens another chat. Where the address has an unknown form, the messages in the page decide.
   */
  class ChatTracker {
    /** @type {Map<string, Turn>} */
    turns = new Map();
    #site;
    /** @type {string[]} the conversations that the site's own traffic has named */
    #knownIds = [];
    /** Whether the chat on show has been at an address that holds its id. */
    #wasAddressed = false;
    /** @type {string | null} where the site put a new chat by itself. What looks like an id there may be made up. */
    #provisionalPath = null;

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
     * The conversation that an address names.
     * @param {string} path
     */
    idIn(path) {
      /** @param {string} text */
      const words = (text) => `/${text.replace(/%[0-9a-f]{2}|[^0-9a-z]/gi, "/")}/`;
      const address = words(path);
      const byForm = this.#site.conversationId(path);
      if (byForm && path !== this.#provisionalPath) return byForm;
      /** @param {string} id */
      const isInAddress = (id) => address.includes(words(this.#site.chatPath(id)?.split("/").at(-1) ?? id));
      return this.#knownIds.findLast(isInAddress) ?? null;
    }

    /** @param {string | null | undefined} id a conversation that the site has shown to exist */
    learn(id) {
      if (id && !this.#knownIds.includes(id)) this.#knownIds = [...this.#knownIds, id].slice(-IDS_KEPT);
    }

    /**
     * Follows the address.
     * @param {string} path
     * @param {object} page
     * @param {boolean} page.sending a send is under way
     * @param {boolean} page.empty the page no longer shows the chat's messages
     * @param {boolean} [page.stayed] since the last send, the person has done nothing that could open another chat
     * @param {boolean} [page.clickedInPlace] they have, but only a button, and the page shows the same messages
     */
    follow(path, { sending, empty, stayed, clickedInPlace }) {
      if (!this.#site.hasIdsInTraffic) return this.#followPage(path, { sending, empty, stayed });
      const { chat } = this;
      const active = sending || this.answering;
      const changed = path !== this.path;
      const hasBegun = active || [...this.turns.values()].some((turn) => turn.chat === chat);
      // A chat whose answer could not be read has no id by which to know its address.
      const isNameless = !chat.conversation_id && !active;
      const isSitesOwnMove = changed && hasBegun && !this.#wasAddressed && (stayed || (isNameless && clickedInPlace));
      if (isSitesOwnMove) this.#provisionalPath = path;
      const id = this.idIn(path);
      const wentElsewhere = empty && !stayed && (active || this.#site.conversationId(path) !== null);
      if (id && !chat.conversation_id && active && !wentElsewhere) return; // Wait for the turn to name the chat's id.
      let left;
      if (id) left = id !== chat.conversation_id;
      // A site that refuses a first turn goes back to the address that it started at.
      else if (isSitesOwnMove && !chat.conversation_id) left = false;
      else if (changed) left = this.#site.startPath.test(path) || (empty && !stayed);
      // A temporary or unanswered chat has no id in its address, so only the page tells that it has been left.
      else left = wentElsewhere || (chat.conversation_id && empty && !active);
      this.path = path;
      if (left) this.chat = this.#newChat(id);
      this.#wasAddressed ||= Boolean(id);
    }

    /**
     * Where no traffic names a chat, a new one takes its id from an address that the site goes to by itself.
     * @param {string} path
     * @param {{sending: boolean, empty: boolean, stayed?: boolean}} page
     */
    #followPage(path, { sending, empty, stayed }) {
      const { chat } = this;
      const id = this.#site.conversationId(path);
      if (id && !chat.conversation_id && stayed) chat.conversation_id = id;
      const active = sending || this.answering;
      const hasBegun = [...this.turns.values()].some((turn) => turn.chat === chat);
      let left;
      if (id || this.#wasAddressed) left = id !== chat.conversation_id;
      // A page draws a first message only some time after it was sent.
      else left = hasBegun && (stayed ? empty && !active : empty || path !== this.path);
      this.path = path;
      if (left) this.chat = this.#newChat(id);
      this.#wasAddressed ||= Boolean(id);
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
        this.learn(event.conversation_id);
        turn.chat.conversation_id ||= event.conversation_id;
        // The conversation that the site names for the turn overrides the one in the address.
        if (turn.chat.conversation_id !== event.conversation_id) turn.chat = this.#chatNamed(event.conversation_id);
      }
      if (event.event === "final") turn.state = "answered";
      else if (event.event === "ended") turn.state = "ended";
      else if (event.event === "accepted" && turn.state === "requested") turn.state = "accepted";
      return turn.chat;
    }

    /** @param {TurnEvent} event */
    #begin({ turn_id, conversation_id, markers }) {
      const addressed = this.idIn(this.path);
      // With no id in the address, only a request shows that the page has gone on to another chat.
      const shown = this.chat.conversation_id;
      if (this.#site.hasIdsInTraffic) {
        if (!addressed && shown && conversation_id !== shown) this.chat = this.#newChat(null);
      } else if (!shown && !this.#site.chatPath("")) {
        // No address will ever name this chat. With an id, it is not taken for the new one that a reload shows.
        this.chat.conversation_id = `page-${this.chat.page_key}`;
      }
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
      this.#wasAddressed = Boolean(id);
      return { platform: this.#site.platform, conversation_id: id, page_key: crypto.randomUUID() };
    }
  }

  exports.ChatTracker = ChatTracker;
});
