// Learns a chat page from one message that the person sends there, and hands what it found to the background.
conductorScript(({ pageSelectors, pageTranscript, ButtonWatch, banner }) => {
  const EDITOR = 'textarea, [contenteditable="true"], [contenteditable=""], [contenteditable="plaintext-only"]';
  // A page may draw, or give the chat its address, for a moment after the answer's end.
  const QUIET_MS = 1_500;

  /**
   * @typedef {object} Sent
   * @property {string} text
   * @property {string} address where the page was before
   * @property {Map<Node, string | null>} before
   * @property {boolean} hasLeft whether the editor has been emptied since
   * @property {{wire: string, path: string}} [stream]
   */

  const buttons = new ButtonWatch();
  const changes = new MutationObserver(look);
  const listening = new AbortController();
  /** @type {string[]} the editor's selectors, which hold on the page as it was when the editor was found */
  let editorSelectors = [];
  /** @type {HTMLElement | undefined} the one that the person has pointed at */
  let chosen;
  /** @type {Sent | null} */
  let sent = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let settling;
  let [shown, trouble] = ["", ""];

  const address = () => location.pathname + location.hash;

  /** @param {HTMLElement} editor */
  const textOf = (editor) => (editor instanceof HTMLTextAreaElement ? editor.value : editor.innerText).trim();

  /** A page may replace its editor once a chat has begun. */
  function editor() {
    if (chosen?.isConnected) return chosen;
    const matches = [...editorSelectors, EDITOR].map(pageSelectors.visible).find((found) => found.length === 1);
    return /** @type {HTMLElement | undefined} */ (matches?.[0]);
  }

  /** @param {string} text @param {Record<string, () => unknown>} actions */
  function say(text, actions = {}) {
    if (shown !== text) banner.show((shown = text), { ...actions, Cancel: cancel });
  }

  function look() {
    const box = editor();
    if (!sent) {
      if (box && !textOf(box)) buttons.noteIdle(box);
      const step = box ? "Send one short message in a new chat here." : "Click the box in which you write messages.";
      return say(`${trouble}${step}`);
    }
    sent.hasLeft ||= !box || textOf(box) !== sent.text;
    if (box) buttons.noteBusy(box);
    if (!sent.hasLeft) return;
    say("Waiting for the whole answer.", { "It is complete": finish });
    const hasEnded = buttons.stopState === "gone" || (sent.stream && buttons.stopState === "unseen");
    if (hasEnded) settling ??= setTimeout(finish, QUIET_MS);
    else settling = void clearTimeout(settling);
  }

  /** @param {string} reason */
  function startAgain(reason) {
    [sent, trouble, settling] = [null, `${reason} `, void clearTimeout(settling)];
    look();
  }

  /** @param {Event} event */
  function onPress(event) {
    const { target } = event;
    if (!event.isTrusted || !(target instanceof Element) || target.localName === "conductor-banner") return;
    const button = target.closest('button, [role="button"]');
    if (sent?.hasLeft) return void (button && buttons.isStop(button) && startAgain("That answer was stopped."));
    chosen = /** @type {HTMLElement | null} */ (target.closest(EDITOR)) ?? chosen;
    const box = editor();
    if (!box && target.matches("input")) trouble = "That box takes one line only, so it cannot take results. ";
    const isEnter = event instanceof KeyboardEvent && event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (box && textOf(box) && (event.type === "click" ? button : isEnter)) {
      editorSelectors = pageSelectors.unique(box);
      buttons.notePress(box, button);
      sent = { text: textOf(box), address: address(), before: pageTranscript.snapshot(), hasLeft: false };
      const detail = JSON.stringify({ text: sent.text, is_busy: false });
      document.dispatchEvent(new CustomEvent("conductor:pressed", { detail }));
    } else if (event instanceof KeyboardEvent) {
      sent = null; // The last press did not send, since the person goes on writing.
    }
    look();
  }

  /** The page could forge this, so the server checks it like any other input. @param {Event} event */
  function onRecognised(event) {
    const { wire, path, refused } = JSON.parse(/** @type {CustomEvent} */ (event).detail);
    if (!sent || sent.stream) return;
    if (refused) return startAgain("The site refused that message.");
    sent.stream = { wire: String(wire), path: String(path) };
    look();
  }

  async function finish() {
    const box = editor();
    if (!sent) return;
    const now = box ? pageSelectors.unique(box) : [];
    const both = editorSelectors.find((selector) => now.includes(selector));
    const composer = both ? [both] : [...editorSelectors.slice(0, 1), ...now.slice(0, 1)];
    const messages = box && pageTranscript.learn(sent.text, sent.before, box);
    const selectors = { composer, ...buttons.selectors(), ...messages };
    const unknownFormat = "Its traffic is in no format that Conductor knows, and";
    if (composer.length === 0) return startAgain("That box cannot be told from the page's other boxes.");
    if (!sent.stream && !selectors.stop)
      return startAgain(`${unknownFormat} no Stop button showed when the answer ended. A longer answer may show one.`);
    if (!sent.stream && !messages) return startAgain(`${unknownFormat} the answer was not found in the page.`);

    const findings = { ...sent.stream, selectors, address_before: sent.address, address_after: address() };
    stopWatching();
    banner.show("Adding this site…", {});
    const answer = await chrome.runtime.sendMessage({ type: "lessonLearned", findings }).catch(() => null);
    if (!answer?.added) conclude(`The site was not added. ${answer?.problem ?? "Try again from the popup."}`);
  }

  /** @param {string} text @param {Record<string, () => unknown>} actions */
  function conclude(text, actions = {}) {
    banner.show(text, { ...actions, Close: banner.hide });
  }

  function stopWatching() {
    clearTimeout(settling);
    changes.disconnect();
    listening.abort();
  }

  function cancel() {
    stopWatching();
    banner.hide();
    void chrome.runtime.sendMessage({ type: "lessonCancelled" });
  }

  chrome.runtime.onMessage.addListener(({ type, wires, text }) => {
    if (type === "lessonNews") conclude(text, { "Reload to use it": () => location.reload() });
    if (type !== "lessonBegins") return;
    const { signal } = listening;
    document.dispatchEvent(new CustomEvent("conductor:recognise", { detail: JSON.stringify(wires) }));
    document.addEventListener("conductor:recognised", onRecognised, { signal });
    for (const name of ["click", "keydown"]) addEventListener(name, onPress, { capture: true, signal });
    changes.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
    look();
  });
});
