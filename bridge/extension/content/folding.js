// Folds Conductor's own long turns to a line. It only sets attributes, which page.css draws: the page's elements and
// text stay as they are, for the site's scripts and for ours.
conductorScript(({ controls, MARKER }, exports) => {
  const LONG_CHARACTERS = 400;
  const LONG_LINES = 8;
  // What a site may show before a turn's text, such as "You said" or the names of its files.
  const LEAD_CHARACTERS = 300;
  const STATE = "data-conductor-fold";
  const LABEL = "data-conductor-label";
  const STARTS_WITH_MARKER = new RegExp(`^\\s*(${MARKER.source})`);

  /** @type {Set<string>} the markers of the turns that the person has opened, which stay open when they are redrawn */
  const opened = new Set();
  /** @type {WeakMap<Node, {marker: string} | null>} null for a message that is left alone */
  const judged = new WeakMap();
  /** @type {Set<HTMLElement>} */
  let folds = new Set();
  /** @type {WeakSet<Element>} */
  const madeFocusable = new WeakSet();
  let isDue = false;

  /**
   * A delivery starts with its marker. A person's own message may quote one further on.
   * @param {HTMLElement} message
   */
  function judge(message) {
    const walker = document.createTreeWalker(message, NodeFilter.SHOW_TEXT);
    for (let lead = 0; lead <= LEAD_CHARACTERS && walker.nextNode(); ) {
      const piece = walker.currentNode.nodeValue ?? "";
      const marker = STARTS_WITH_MARKER.exec(piece)?.[1];
      lead += piece.trim().length;
      if (!marker) continue;
      const text = message.textContent ?? "";
      const isLong = text.length > LONG_CHARACTERS || message.innerText.split(/\n+/).length > LONG_LINES;
      // The height of such an element cannot be limited.
      const hasNoBox = ["inline", "contents"].includes(getComputedStyle(message).display);
      return isLong && !hasNoBox ? { marker } : null;
    }
    return null;
  }

  /**
   * @param {Element} element
   * @param {string} name
   * @param {string} value
   */
  function set(element, name, value) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }

  function draw() {
    isDue = false;
    const before = folds;
    folds = new Set();
    for (const message of controls.all("user_message")) {
      if (!judged.has(message)) judged.set(message, judge(message));
      const turn = judged.get(message);
      if (!turn) continue;
      folds.add(message);
      const isOpen = opened.has(turn.marker);
      set(message, STATE, isOpen ? "open" : "closed");
      set(message, LABEL, `Conductor's message · click to ${isOpen ? "fold" : "show"}`);
      if (message.hasAttribute("tabindex")) continue;
      message.tabIndex = 0;
      madeFocusable.add(message);
    }
    for (const message of before) {
      if (folds.has(message)) continue;
      for (const name of [STATE, LABEL, ...(madeFocusable.delete(message) ? ["tabindex"] : [])]) {
        message.removeAttribute(name);
      }
    }
  }

  /** Before the page is next painted, so never in a hidden tab, and once for any number of changes. */
  function drawSoon() {
    if (!isDue) requestAnimationFrame(draw);
    isDue = true;
  }

  /** @param {MutationRecord[]} changes */
  function follow(changes) {
    for (const { target } of changes) {
      for (let node = /** @type {Node | null} */ (target); node; node = node.parentNode) judged.delete(node);
    }
    drawSoon();
  }

  /**
   * @param {Event} event
   * @returns {{message: HTMLElement, marker: string} | null} the fold in which it happened
   */
  function foldOf({ target }) {
    const message = target instanceof Node && [...folds].find((fold) => fold.contains(target));
    const marker = message && (judged.get(message) ?? judge(message))?.marker;
    return marker ? { message, marker } : null;
  }

  /** @param {MouseEvent | KeyboardEvent} event */
  function toggle(event) {
    const fold = foldOf(event);
    if (event.target !== fold?.message) return;
    const isOnLine =
      event instanceof KeyboardEvent
        ? ["Enter", " "].includes(event.key)
        : event.offsetY <= parseFloat(getComputedStyle(fold.message).paddingTop);
    if (!isOnLine) return;
    // The line is ours, so the site does not take this for a press on its message.
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!opened.delete(fold.marker)) opened.add(fold.marker);
    draw();
  }

  /**
   * The keyboard may reach one of the site's buttons inside a fold, or the site may put its edit box there.
   * @param {FocusEvent} event
   */
  function reveal(event) {
    const fold = foldOf(event);
    if (!fold || event.target === fold.message) return;
    opened.add(fold.marker);
    draw();
  }

  exports.folding = {
    drawSoon,
    install() {
      const changes = { subtree: true, childList: true, characterData: true, attributeFilter: [STATE, LABEL] };
      new MutationObserver(follow).observe(document, changes);
      addEventListener("click", toggle, true);
      addEventListener("keydown", toggle, true);
      addEventListener("focusin", reveal, true);
      drawSoon();
    },
  };
});
