// Finds the person's message and its answer in an unknown page, and selectors that tell the two kinds apart.
conductorScript(({ pageSelectors }, exports) => {
  const { simple, ancestors, isVisible, visible } = pageSelectors;
  const NOT_TRANSCRIPT =
    'nav, aside, footer, button, textarea, script, style, [contenteditable="true"], [role="status"]';
  // What Markdown makes differs from one message to the next.
  const MARKDOWN = "p, pre, code, ul, ol, h1, h2, h3, h4, blockquote, table, strong, em, a";
  const BODIES = [".markdown-body", ".markdown", ".prose"];
  const USER = /(?<![a-z])(?:user|human)(?![a-z])/i;
  const ASSISTANT = /(?<![a-z])(?:assistant|bot|ai|model)(?![a-z])/i;

  /**
   * What is left of a text whether or not it was drawn as Markdown.
   * @param {string | null} text
   */
  const letters = (text) => (text ?? "").replace(/[^\p{L}\p{N}]/gu, "");

  /** @param {Node[]} texts */
  const size = (texts) => texts.reduce((sum, text) => sum + letters(text.nodeValue).length, 0);

  /** The pieces of text that could be part of a message, in the page's order. */
  function texts() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) {
      const { parentElement: parent, nodeValue } = walker.currentNode;
      if (parent && letters(nodeValue) && !parent.closest(NOT_TRANSCRIPT) && isVisible(parent))
        found.push(walker.currentNode);
    }
    return found;
  }

  /**
   * The elements from a message's row down to the last that holds all of its text.
   * @param {Element} row
   * @param {Node[]} its
   */
  function layers(row, its) {
    const found = [];
    /** @type {Element | undefined} */
    let layer = row;
    while (layer && (layer === row || !layer.matches(MARKDOWN))) {
      found.push(layer);
      layer = [...layer.children].find((child) => its.every((text) => child.contains(text)));
    }
    return found;
  }

  /**
   * A selector that matches once in this message, never in the other, and nowhere outside the transcript.
   * @param {Element[]} own the message's layers
   * @param {Element} other
   * @param {RegExp} hint a word by which pages name this kind of message
   * @param {string} [unlike] the other kind's selector, for a page that marks only that kind
   */
  function selectorFor(own, other, hint, unlike) {
    const [row] = own;
    const transcript = /** @type {Element} */ (row.parentElement);
    const plain = own.flatMap(simple);
    const scoped = simple(transcript).flatMap((scope) => simple(row).map((each) => `${scope} > ${each}`));
    const negated = unlike ? [...plain, ...scoped].map((each) => `${each}:not(${unlike}, :has(${unlike}))`) : [];
    // An element's name alone says nothing of whose message it is.
    const marked = [...plain, ...scoped].filter((each) => /[.[][^>]*$/.test(each));
    return [...plain.filter((each) => hint.test(each)), ...marked, ...negated].find((selector) => {
      const found = visible(selector);
      return (
        found.filter((element) => row.contains(element)).length === 1 &&
        found.every((element) => element !== transcript && transcript.contains(element) && !other.contains(element))
      );
    });
  }

  /**
   * @param {Element} shown holds the person's message
   * @param {Node[]} fresh
   * @param {Element} editor
   */
  function exchangeAround(shown, fresh, editor) {
    for (const row of [shown, ...ancestors(shown)]) {
      if (row.contains(editor)) return null;
      const later = [];
      for (let next = row.nextElementSibling; next; next = next.nextElementSibling) later.push(next);
      const [answer] = later
        .filter((element) => !element.contains(editor))
        .map((element) => ({ element, its: fresh.filter((text) => element.contains(text)) }))
        // A time under the person's message is new text too, but it is not drawn as a message is.
        .filter(({ element, its }) => its.length && (row !== shown || element.localName === row.localName))
        .filter(({ its }) => its.some((text) => /\p{L}{3}|[^\p{ASCII}]|^\D+$/u.test(text.nodeValue ?? "")))
        .sort((a, b) => size(b.its) - size(a.its));
      if (!answer) continue;
      const [asked, answered] = [layers(row, [shown]), layers(answer.element, answer.its)];
      const user = selectorFor(asked, answer.element, USER);
      const assistant = user && selectorFor(answered, row, ASSISTANT, user);
      if (!user || !assistant) continue;
      const message = visible(assistant).find((element) => answer.element.contains(element));
      const body = BODIES.find((selector) => message?.querySelectorAll(selector).length === 1);
      return { user_message: [user], assistant_message: [assistant], ...(body && { message_body: [body] }) };
    }
    return null;
  }

  exports.pageTranscript = {
    /** What the page says now, by which to know later what is new. */
    snapshot: () => new Map(texts().map((text) => [text, text.nodeValue])),

    /**
     * @param {string} message
     * @param {Map<Node, string | null>} before
     * @param {Element} editor
     * @returns {Selectors | null} null unless the page shows the message and, after it, something new
     */
    learn(message, before, editor) {
      const wanted = letters(message);
      const fresh = texts().filter((text) => before.get(text) !== text.nodeValue);
      const holders = fresh
        .filter((text) => wanted.startsWith(letters(text.nodeValue)))
        .map((text) => /** @type {Element} */ (text.parentElement))
        .map((start) => [start, ...ancestors(start)].find((each) => letters(each.textContent).includes(wanted)));
      // A page may also show the message as the chat's title, before the transcript, and an answer may repeat it.
      const found = [...new Set(holders)]
        .filter((holder) => holder && !holder.closest("a, h1, h2, header"))
        .map((holder) => exchangeAround(/** @type {Element} */ (holder), fresh, editor));
      return found.find((each) => USER.test(each?.user_message[0] ?? "")) ?? found.findLast(Boolean) ?? null;
    },
  };
});
