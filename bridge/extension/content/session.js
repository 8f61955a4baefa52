// What this page knows of its chat, and its line to the background.

// A cut stream is often resumed, and the server gives up on a turn that it is told is incomplete.
const RESUME_GRACE_MS = 8_000;
const REPORT_TRIES = 5;
// A history holds its answers' text, and a tab may visit hundreds of chats. Sites load some before they are shown.
const HISTORIES_KEPT = 16;

const session = {
  tracker: new ChatTracker(site, location.pathname),
  loadedAt: Date.now(),
  /** When the tab came to its present chat. */
  arrivedAt: Date.now(),
  turnAt: 0,
  searchAtTurn: location.search,
  movedSinceTurn: false,
  transcriptSeen: false,
  /** @type {string | null | undefined} undefined until the page has said */
  account: undefined,
  /** @type {Map<string, HistoryEvent & {at: number}>} */
  histories: new Map(),
  /** @type {Set<Chat["conversation_id"]>} the chats whose messages the page has asked for, and has not been given */
  loading: new Set(),
  /** Whether a send is being followed in the page, which it is even if no observer sees it. */
  sending: false,
  /** @type {Set<(event: ChatEvent) => void>} */
  listeners: new Set(),
  announced: "",
  /** @type {Promise<unknown>} */
  reports: Promise.resolve(),

  /** Learns the key that this tab had before a reload. Reports wait behind it. */
  start() {
    const { chat, path } = this.tracker;
    this.reports = this.post({ type: "loaded", chat, path }).then((answer) => {
      chat.page_key = answer?.page_key ?? chat.page_key;
      controls.overrides = answer?.selectors ?? {};
    });
    this.announced = "";
    this.sync();
  },

  /** @returns {TabView} */
  view() {
    const { chat, path } = this.tracker;
    return { chat, path, account: this.account ?? null, loaded_at: this.loadedAt, turn_at: this.turnAt };
  },

  /** Catches up with the address, and tells the background of any change of chat or account. */
  sync() {
    const before = this.tracker.chat;
    const empty = !site.conversationId(location.pathname) && this.seemsEmptied();
    this.tracker.follow(location.pathname, { sending: this.sending, empty });
    const { chat } = this.tracker;
    if (chat !== before) Object.assign(this, { arrivedAt: Date.now(), turnAt: 0 });
    const summary = JSON.stringify([this.arrivedAt, chat.conversation_id, this.account]);
    if (summary === this.announced && chat === before) return;
    this.announced = summary;
    void this.report({ type: "showing" });
  },

  /**
   * Whether a chat with no id in its address has given way to an empty one. Where no transcript has ever been found,
   * its absence says nothing, and any move that could have left the chat is taken to have done so.
   */
  seemsEmptied() {
    const shown = controls.all("user_message").length > 0;
    this.transcriptSeen ||= shown;
    return !shown && (this.transcriptSeen || this.movedSinceTurn || location.search !== this.searchAtTurn);
  },

  /** @param {Event} event a click, a key press or a step through the tab's history */
  noteMove(event) {
    const { target } = event;
    if (event instanceof KeyboardEvent) this.movedSinceTurn ||= event.shiftKey && (event.ctrlKey || event.metaKey);
    else if (!(target instanceof Element)) this.movedSinceTurn = true;
    else if (target.closest('a, button, [role="button"]')) this.movedSinceTurn ||= !composer.owns(target);
  },

  /** @param {Chat} chat */
  shows({ conversation_id, page_key }) {
    this.sync();
    const { chat, path } = this.tracker;
    if (path !== location.pathname) return false;
    return conversation_id && chat.conversation_id
      ? conversation_id === chat.conversation_id
      : page_key === chat.page_key;
  },

  /** @param {PageEvent} event */
  observe(event) {
    this.sync();
    if (event.event === "account") {
      this.account = event.account_id;
    } else if (event.event === "loading") {
      const id = event.conversation_id ?? this.tracker.chat.conversation_id;
      if (event.done) this.loading.delete(id);
      else this.loading.add(id);
    } else {
      const chat = this.tracker.take(event);
      if (event.event === "turn")
        Object.assign(this, { turnAt: Date.now(), searchAtTurn: location.search, movedSinceTurn: false });
      if (event.event === "history") this.keepHistory(event);
      if (event.event === "ended" && event.reason === "cut") void this.reportUnlessResumed(event, chat);
      else void this.report({ type: "observed", chat, event });
      for (const listener of [...this.listeners]) listener(event);
    }
    this.sync();
    recheck();
  },

  /** @param {HistoryEvent} history */
  keepHistory(history) {
    this.histories.delete(history.conversation_id);
    this.histories.set(history.conversation_id, { ...history, at: Date.now() });
    const others = [...this.histories.keys()].filter((id) => id !== this.tracker.chat.conversation_id);
    for (const id of others.slice(0, -HISTORIES_KEPT)) this.histories.delete(id);
  },

  /**
   * @param {EndedEvent} cut
   * @param {Chat} chat
   */
  async reportUnlessResumed(cut, chat) {
    let resumed = false;
    /** @param {ChatEvent} event */
    const listener = (event) => {
      if (event.event !== "final") return;
      resumed ||= event.turn_id ? event.turn_id === cut.turn_id : event.conversation_id === chat.conversation_id;
    };
    this.listeners.add(listener);
    await until(() => resumed, RESUME_GRACE_MS);
    this.listeners.delete(listener);
    if (!resumed) await this.report({ type: "observed", chat, event: cut });
  },

  /**
   * Sends a message to the background, after every earlier one has been dealt with.
   * @param {Frame} message
   * @returns {Promise<any>}
   */
  report(message) {
    return (this.reports = this.reports.then(() => this.post({ ...message, view: this.view() })));
  },

  /**
   * A background that stops with a message in hand is woken by the next try.
   * @param {Frame} message
   * @returns {Promise<any>} its answer, or null once the extension has been unloaded
   */
  async post(message) {
    for (let tries = 0; tries < REPORT_TRIES && chrome.runtime?.id; tries++) {
      try {
        return await chrome.runtime.sendMessage(message);
      } catch {
        await new Promise((resolve) => setTimeout(resolve, 100 * 2 ** tries));
      }
    }
    return null;
  },
};
