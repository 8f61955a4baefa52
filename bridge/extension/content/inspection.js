// What stands in a delivery's way, and what the page can show of an earlier one.

// How long a chat that has just opened may take to show its editor, its account and its history.
const SETTLE_MS = 8_000;
const ACCOUNT_MS = 3_000;
// The Stop button outlasts the stream by a moment, which is not worth reporting.
const BUSY_MS = 1_500;
// How long a past chat that shows no messages gets to ask for them, or to draw those that have come.
const BLANK_MS = 3_000;

const inspection = {
  /** Typing has failed while the tab was hidden, so it is not tried again until the tab is shown. */
  failedHidden: false,
  /** @type {string | null} the text last typed, which a site may put back as a draft */
  typed: null,
  watching: 0,
  /** When an editor that was waited for appeared. A page that is slow to show it is as slow to load the rest. */
  editorAt: 0,

  isBusy() {
    return session.tracker.answering || Boolean(controls.visible("stop"));
  },

  /** A past chat with nothing on show. A turn sent before the page has its messages would start a branch without them. */
  isBlank() {
    if (!site.conversationId(location.pathname) || session.turnAt) return false;
    return controls.all("user_message").length + controls.all("assistant_message").length === 0;
  },

  isLoading() {
    const hasLoaded = (this.history()?.at ?? -Infinity) >= session.arrivedAt;
    return session.loading.has(session.tracker.chat.conversation_id) && !hasLoaded && this.isBlank();
  },

  /** @param {Chat} chat */
  blocker(chat) {
    if (!session.shows(chat)) return "no_tab";
    if (!composer.element()) {
      if (controls.visible("challenge")) return "challenge";
      return site.loginPath.test(location.pathname) || controls.visible("login") ? "login" : "no_composer";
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
   * Tells the background as soon as what holds a delivery has changed.
   * @param {Chat} chat
   * @param {string} reason
   */
  async watch(chat, reason) {
    const mine = ++this.watching;
    await until(() => mine !== this.watching || this.obstacle(chat) !== reason);
    if (mine !== this.watching) return;
    if (reason === "no_composer") this.editorAt = Date.now();
    await session.report({ type: "cleared" });
  },

  /**
   * @param {{chat: Chat, text: string, needs_account: boolean, marker: string | null, since: number}} request
   * @returns {Promise<Inspection>}
   */
  async inspect({ chat, text, needs_account, marker, since }) {
    /** @param {number} ms */
    const left = (ms) => Math.max(0, Math.max(session.arrivedAt, this.editorAt) + ms - Date.now());
    const hasLoaded = () => this.blocker(chat) !== "no_composer";
    if (!hasLoaded() && (await until(hasLoaded, left(SETTLE_MS)))) this.editorAt = Date.now();
    if (composer.holds(text)) this.typed = text;
    if (needs_account) await until(() => session.account !== undefined, left(ACCOUNT_MS));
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
      view: session.view(),
      obstacle,
      marker: marker && obstacle !== "no_tab" ? this.lookFor(marker, since) : "unknown",
    };
  },

  /** @type {string | null} */
  wall: null,

  /** @param {string} reason */
  reportWall(reason) {
    if (this.wall !== reason) session.observe({ event: "ended", reason, transport: "page" });
    this.wall = reason;
  },

  history() {
    return session.histories.get(session.tracker.chat.conversation_id ?? "");
  },

  /**
   * The page may show only a chat's last turns, so absence takes a whole history, loaded no earlier than `since`.
   * @param {string} marker
   * @param {number} since
   * @returns {Inspection["marker"]}
   */
  lookFor(marker, since) {
    const loaded = this.history();
    if (loaded?.turns.some(({ markers }) => markers.includes(marker))) return "present";
    if (loaded?.complete && loaded.at >= since && loaded.at > session.turnAt) return "absent";
    return this.inTranscript(marker) ? "present" : "unknown";
  },

  /** @param {string} marker */
  inTranscript(marker) {
    return controls.all("user_message").some((message) => message.textContent?.includes(marker));
  },

  /**
   * The answer to a marked turn, as the history has it; failing that, whether a reload would be of use and do no harm.
   * @param {string} marker
   */
  async recall(marker) {
    const watchedLive = [...session.tracker.turns.values()].some(
      ({ markers, state }) => markers.includes(marker) && state !== "ended",
    );
    if (watchedLive) return { answer: null, reload: false };
    const justOpened = session.arrivedAt + SETTLE_MS - Date.now();
    await until(() => this.history(), Math.max(0, justOpened));
    const answer = this.history()?.turns.find(({ markers }) => markers.includes(marker))?.answer ?? null;
    const canReturn = site.conversationId(location.pathname) !== null;
    return { answer, reload: justOpened < 0 && canReturn && !this.isBusy() && !this.hasDraft() };
  },
};
