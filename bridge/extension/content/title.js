// The title that the site has given to the chat on show.
conductorScript(({ composer, tab }, exports) => {
  // A site may set the next chat's title just before it moves there.
  const SETTLE_MS = 500;

  /** @type {{text: string, chat: Chat | null}} the page's title, and the chat that it was set for */
  let last = { text: "", chat: null };
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let settling;

  function notice() {
    if (document.title === last.text) return;
    tab.sync();
    const { chat } = tab.tracker;
    // Before a chat's first turn, a title can only be the site's greeting.
    const hasBegun = Boolean(chat.conversation_id || tab.turnAt);
    last = { text: document.title, chat: null };
    clearTimeout(settling);
    settling = setTimeout(() => {
      tab.sync();
      if (!hasBegun || tab.tracker.chat !== chat) return;
      last.chat = chat;
      void tab.report({ type: "looksDifferent" });
    }, SETTLE_MS);
  }

  exports.title = {
    install() {
      new MutationObserver(notice).observe(document, { subtree: true, childList: true, characterData: true });
      notice();
    },

    /** Nothing while the tab still has the title of the chat before, or shows a wall in the chat's place. */
    current() {
      return last.chat === tab.tracker.chat && composer.element() ? last.text : null;
    },
  };
});
