// What this page knows of its chat, and its line to the background.

// A cut stream is often resumed, and the server gives up on a turn that it is told is incomplete.
const RESUME_GRACE_MS = 8_000;
const REPORT_TRIES = 5;

const session = {
  tracker: new ChatTracker(site, location.pathname),
  loadedAt: Date.now(),
  /** When the tab came to its present chat. */
  arrivedAt: Date.now(),
  turnAt: 0,
  /** @type {string | null | undefined} undefined until the page has said */
  account: undefined,
  /** @type {Map<string, HistoryEvent & {at: number}>} */
  histories: new Map(),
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
    const hidesId = before.conversation_id && !site.conversationId(location.pathname);
    const empty = Boolean(hidesId) && controls.all("user_message").length === 0;
    this.tracker.follow(location.pathname, { sending: this.sending, empty });
    const { chat } = this.tracker;
    if (chat !== before) Object.assign(this, { arrivedAt: Date.now(), turnAt: 0 });
    const summary = JSON.stringify([this.arrivedAt, chat.conversation_id, this.account]);
    if (summary === this.announced && chat === before) return;
    this.announced = summary;
    void this.report({ type: "showing" });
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
    } else {
      const chat = this.tracker.take(event);
      if (event.event === "turn") this.turnAt = Date.now();
      if (event.event === "history") this.histories.set(event.conversation_id, { ...event, at: Date.now() });
      if (event.event === "ended" && event.reason === "cut") void this.reportUnlessResumed(event, chat);
      else void this.report({ type: "observed", chat, event });
      for (const listener of [...this.listeners]) listener(event);
    }
    this.sync();
    recheck();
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
