// What this tab knows of the chat that it shows, and how it reports to the background.
conductorScript(({ site, controls, recheck, until, ChatTracker, insertion, composer }, exports) => {
  // The report of a cut stream waits this long: the page often resumes it, and the server would give up on the turn.
  const RESUME_GRACE_MS = 8_000;
  const REPORT_TRIES = 5;
  // A history holds its answers' text, and a tab may visit hundreds of chats. Sites load some before they are shown.
  const HISTORIES_KEPT = 16;
  const CLICKABLE = 'a, button, [role="button"], [role="link"], [role="option"], [role="menuitem"]';

  exports.tab = {
    tracker: new ChatTracker(site, site.pathOf(location)),
    loadedAt: Date.now(),
    /** When the tab came to its present chat. */
    arrivedAt: Date.now(),
    turnAt: 0,
    searchAtTurn: location.search,
    /** @type {{path: string, message: string | null, isButton: boolean} | null} the page at the last `noteMove` since a send */
    move: null,
    transcriptSeen: false,
    /** @type {string | null | undefined} undefined until the page has said */
    account: undefined,
    /** @type {Map<string, HistoryEvent & {at: number}>} */
    histories: new Map(),
    /** @type {Set<Chat["conversation_id"]>} the chats whose messages the page has asked for, and has not been given */
    loading: new Set(),
    /** Whether `PageWatch` is following a send. It does so even when no observer sees the request. */
    sending: false,
    /** @type {Set<(event: ChatEvent) => void>} */
    listeners: new Set(),
    announced: "",
    /** @type {Promise<unknown>} */
    reports: Promise.resolve(),

    /** Asks the background for the page key that this tab had before a reload. Reports wait for the answer. */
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
      const { move, sending } = this;
      const empty = !(before.conversation_id && this.tracker.idIn(site.pathOf(location))) && this.seemsLeft();
      const clickedInPlace = move?.isButton && !empty;
      this.tracker.follow(site.pathOf(location), { sending, empty, stayed: !move, clickedInPlace });
      const { chat } = this.tracker;
      if (chat !== before) Object.assign(this, { arrivedAt: Date.now(), turnAt: 0 });
      const summary = JSON.stringify([this.arrivedAt, chat.conversation_id, this.account]);
      if (summary === this.announced && chat === before) return;
      this.announced = summary;
      void this.report({ type: "showing" });
    },

    /**
     * Whether the person has left a chat that has no id in its address. If the selectors have never found a message,
     * an empty page proves nothing, so any click or key that could have left the chat counts as leaving it.
     */
    seemsLeft() {
      const { move } = this;
      const message = controls.lastUserMessage();
      this.transcriptSeen ||= message !== null;
      const mayHaveMoved = move !== null && (move.path !== site.pathOf(location) || !site.hasIdsInTraffic);
      if (message !== null) return mayHaveMoved && move.message !== message;
      return this.transcriptSeen || move !== null || location.search !== this.searchAtTurn;
    },

    /** @param {Event} event a click, a key press or a step through the tab's history */
    noteMove(event) {
      if (!mayOpenAnotherChat(event)) return;
      // A step through the history has changed the address already. Any other change came before this move.
      if (event.type !== "popstate") this.sync();
      const isButton = event.target instanceof Element && event.target.matches("button, button *");
      this.move = { path: this.tracker.path, message: controls.lastUserMessage(), isButton };
    },

    /** @param {Chat} chat */
    shows({ conversation_id, page_key }) {
      this.sync();
      const { chat, path } = this.tracker;
      if (path !== site.pathOf(location)) return false;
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
        if (event.done) {
          this.loading.delete(id);
          this.tracker.learn(id);
        } else {
          this.loading.add(id);
        }
      } else {
        const chat = this.tracker.take(event);
        if (event.event === "turn") {
          Object.assign(this, { turnAt: Date.now(), searchAtTurn: location.search, move: null });
          void insertion.learn(event.verdict);
        }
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
     * Tries several times: the browser may stop the background before it answers, and the next try wakes it.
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

  /** @param {Event} event */
  function mayOpenAnotherChat(event) {
    const { target } = event;
    if (!(target instanceof Element)) return !(event instanceof KeyboardEvent);
    if (!(event instanceof KeyboardEvent)) {
      // On a page that is not known, any element beside the transcript may be one that opens a chat.
      const isInMessage = controls.around("user_message", target) ?? controls.around("assistant_message", target);
      const mayAct = target.closest(CLICKABLE) !== null || (!site.hasIdsInTraffic && !isInMessage);
      return mayAct && !composer.owns(target);
    }
    return (event.shiftKey && (event.ctrlKey || event.metaKey)) || (event.key === "Enter" && !composer.owns(target));
  }
});
