// The status mark in a connected chat's page. The page can see, hide and imitate it, so it is given only codes, shows
// only the words below, and can do nothing but open the panel.
conductorScript(({ tab }, exports) => {
  /** @type {Record<string, [words: string, color: string]>} */
  const STATUSES = {
    ready: ["Connected", "#9aa4b2"],
    working: ["Working", "#60a5fa"],
    waiting: ["Waiting for you", "#fbbf24"],
    held: ["Held", "#f87171"],
    paused: ["Paused", "#9aa4b2"],
    done: ["Done", "#4ade80"],
    offline: ["Server not reached", "#f87171"],
  };
  /** @type {Record<string, string>} */
  const REASONS = {
    identity: "check the account",
    turn_limit: "many turns in a row",
    repeated_failure: "the same step keeps failing",
    consent_expired: "an approval expired",
    login: "sign in",
    challenge: "a security check",
    usage_limit: "the site's usage limit",
    draft: "send or clear your draft",
    hidden: "the tab was hidden",
    no_composer: "no message box found",
    upload_failed: "an upload failed",
    too_long: "the reply is too long",
    uncertain: "a reply may not have been sent",
  };
  const OTHER_REASON = "a reply was not sent";

  // Styles are set on the elements, since a site's content security policy may refuse a style sheet. The mark brings
  // its own background, so it reads the same on a light page and a dark one.
  const host = document.createElement("conductor-mark");
  const button = styled(
    "button",
    "display: flex; align-items: center; gap: 7px; box-sizing: border-box; min-height: 26px; margin: 0;" +
      "max-width: min(320px, 80vw); padding: 3px 11px; border: 1px solid #6b7482; border-radius: 13px;" +
      "background: #1f242c; color: #f3f4f6; font: 12px/1.4 system-ui, sans-serif; text-align: start; cursor: pointer",
  );
  const dot = styled("span", "flex: none; width: 8px; height: 8px; border-radius: 50%");
  const words = styled("span", "");
  words.role = "status";
  button.append(dot, words);
  host.attachShadow({ mode: "closed" }).append(button);

  /** @type {{chat: Chat, status: string, reason: string} | null} */
  let shown = null;
  let advice = "";

  /**
   * @param {string} tag
   * @param {string} css
   */
  function styled(tag, css) {
    const element = document.createElement(tag);
    element.style.cssText = css;
    return element;
  }

  function draw() {
    if (!shown || shown.chat !== tab.tracker.chat) return host.remove();
    // The server hears of an answer only once it has ended.
    const isAnswering = tab.tracker.answering && ["ready", "done"].includes(shown.status);
    const [status, color] = STATUSES[isAnswering ? "working" : shown.status] ?? STATUSES.ready;
    const reason = shown.status === "held" ? `: ${REASONS[shown.reason] ?? OTHER_REASON}` : "";
    const text = `Conductor · ${status}${reason}${advice}`;
    if (words.textContent !== text) words.textContent = text;
    dot.style.background = color;
    // Outside the body, which the site's framework owns.
    if (!host.isConnected) document.documentElement.append(host);
  }

  button.addEventListener("click", async ({ isTrusted }) => {
    if (!isTrusted) return;
    // Sent at once, and not behind the tab's reports: the browser opens the panel only in direct answer to a click.
    const answer = advice ? { opened: true } : await tab.post({ type: "openPanel" });
    const keys = answer?.shortcut ? `press ${answer.shortcut}, or ` : "";
    advice = answer?.opened ? "" : `. For the panel, ${keys}click Conductor's toolbar icon and then Side panel.`;
    draw();
  });
  button.addEventListener("blur", () => {
    advice = "";
    draw();
  });

  exports.mark = {
    install() {
      // After a final answer, the server's next word is awaited, so that the status before it does not show again.
      tab.listeners.add(({ event }) => event !== "final" && draw());
      new MutationObserver(() => shown && !host.isConnected && requestAnimationFrame(draw)).observe(
        document.documentElement,
        { childList: true },
      );
    },

    /**
     * @param {Chat} chat
     * @param {string | null} status null for a chat that is not connected
     * @param {string} reason
     */
    show(chat, status, reason) {
      // With the server away, it is not known which chats are connected, so only a mark that is there says so.
      if (tab.shows(chat) && (status !== "offline" || shown?.chat === tab.tracker.chat))
        shown = status ? { chat: tab.tracker.chat, status, reason } : null;
      draw();
    },
  };
});
