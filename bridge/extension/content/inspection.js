// Checks whether a delivery can be sent in this tab now, and whether an earlier attempt is already in the chat.
conductorScript(({ site, controls, until, composer, tab, uploads }, exports) => {
  // How long a chat that has just opened may take to show its editor, its account and its history.
  const SETTLE_MS = 8_000;
  const ACCOUNT_MS = 3_000;
  // The Stop button outlasts the stream by a moment, which is not worth reporting.
  const BUSY_MS = 1_500;
  // How long a past chat that shows no messages gets to ask for them, or to draw those that have come.
  const BLANK_MS = 3_000;

  exports.inspection = {
    /** Typing has failed while the tab was hidden, so it is not tried again until the tab is shown. */
    failedHidden: false,
    /** @type {string | null} the text last typed, which a site may put back as a draft */
    typed: null,
    watching: 0,
    /** When an editor that was waited for appeared. A page that is slow to show it is as slow to load the rest. */
    editorAt: 0,

    isBusy() {
      return tab.tracker.answering || Boolean(controls.visible("stop"));
    },

    /** Whether a past chat shows no messages yet. A turn sent now would start a branch without them. */
    isBlank() {
      if (!site.conversationId(site.pathOf(location)) || tab.turnAt) return false;
      return controls.all("user_message").length + controls.all("assistant_message").length === 0;
    },

    isLoading() {
      const hasLoaded = (this.history()?.at ?? -Infinity) >= tab.arrivedAt;
      return tab.loading.has(tab.tracker.chat.conversation_id) && !hasLoaded && this.isBlank();
    },

    /** @param {Chat} chat */
    blocker(chat) {
      if (!tab.shows(chat)) return "no_tab";
      if (!composer.element()) {
        if (controls.visible("challenge")) return "challenge";
        return site.loginPath.test(site.pathOf(location)) || controls.visible("login") ? "login" : "no_composer";
      }
      return this.isLoading() ? "no_composer" : this.isBusy() ? "busy" : null;
    },

    /** @param {Chat} chat */
    obstacle(chat) {
      this.failedHidden &&= document.hidden;
      return this.blocker(chat) ?? (this.hasDraft() ? "draft" : this.failedHidden ? "hidden" : null);
    },

    hasDraft() {
      const isOurs = this.typed !== null && composer.holds(this.typed);
      return (composer.text().trim() !== "" && !isOurs) || uploads.hasDraft();
    },

    /**
     * Tells the background as soon as the reason for holding a delivery has changed.
     * @param {Chat} chat
     * @param {string} reason
     */
    async watch(chat, reason) {
      const mine = ++this.watching;
      await until(() => mine !== this.watching || this.obstacle(chat) !== reason);
      if (mine !== this.watching) return;
      if (reason === "no_composer") this.editorAt = Date.now();
      await tab.report({ type: "cleared" });
    },

    /**
     * @param {{chat: Chat, text: string, needs_account: boolean, marker: string | null, since: number}} request
     * @returns {Promise<Inspection>}
     */
    async inspect({ chat, text, needs_account, marker, since }) {
      /** @param {number} ms */
      const left = (ms) => Math.max(0, Math.max(tab.arrivedAt, this.editorAt) + ms - Date.now());
      const hasLoaded = () => this.blocker(chat) !== "no_composer";
      if (!hasLoaded() && (await until(hasLoaded, left(SETTLE_MS)))) this.editorAt = Date.now();
      if (composer.holds(text)) this.typed = text;
      if (needs_account) await until(() => tab.account !== undefined, left(ACCOUNT_MS));
      if (marker) await until(() => this.lookFor(marker, since) !== "unknown", left(SETTLE_MS));
      const isSettled = () => {
        const blocker = this.blocker(chat);
        return blocker ? blocker !== "busy" : !this.isBlank();
      };
      await until(isSettled, this.isBlank() ? BLANK_MS : BUSY_MS);
      const obstacle = this.obstacle(chat);
      if (obstacle) void this.watch(chat, obstacle);
      if (obstacle === "login" || obstacle === "challenge") this.reportWall(obstacle);
      return {
        view: tab.view(),
        obstacle,
        marker: marker && obstacle !== "no_tab" ? this.lookFor(marker, since) : "unknown",
      };
    },

    /** Whether the tab shows a chat that has no turn yet and can take text. It first waits a little for the account. */
    async isNewAndReady() {
      const isReady = () => {
        const { chat } = tab.tracker;
        return !this.blocker(chat) && !chat.conversation_id && !tab.turnAt;
      };
      if (isReady()) await until(() => tab.account !== undefined, ACCOUNT_MS);
      return isReady();
    },

    /** @type {string | null} */
    wall: null,

    /** @param {string} reason */
    reportWall(reason) {
      if (this.wall !== reason) tab.observe({ event: "ended", reason, transport: "page" });
      this.wall = reason;
    },

    history() {
      return tab.histories.get(tab.tracker.chat.conversation_id ?? "");
    },

    /**
     * The page may show only the last turns, so only a whole history loaded after `since` proves a marker absent.
     * @param {string} marker
     * @param {number} since
     * @returns {Inspection["marker"]}
     */
    lookFor(marker, since) {
      const loaded = this.history();
      if (loaded?.turns.some(({ markers }) => markers.includes(marker))) return "present";
      if (loaded?.complete && loaded.at >= since && loaded.at > tab.turnAt) return "absent";
      return this.inTranscript(marker) ? "present" : "unknown";
    },

    /** @param {string} marker */
    inTranscript(marker) {
      return controls.all("user_message").some((message) => message.textContent?.includes(marker));
    },

    /**
     * Finds the answer to a marked turn in the loaded history, and says whether the tab may be reloaded to look again.
     * @param {string} marker
     */
    async recall(marker) {
      const watchedLive = [...tab.tracker.turns.values()].some(
        ({ markers, state }) => markers.includes(marker) && state !== "ended",
      );
      if (watchedLive) return { answer: null, reload: false };
      const justOpened = tab.arrivedAt + SETTLE_MS - Date.now();
      await until(() => this.history(), Math.max(0, justOpened));
      const answer = this.history()?.turns.find(({ markers }) => markers.includes(marker))?.answer ?? null;
      const canReturn = site.conversationId(site.pathOf(location)) !== null;
      return { answer, reload: justOpened < 0 && canReturn && !this.isBusy() && !this.hasDraft() };
    },
  };
});
