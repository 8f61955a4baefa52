// Reading and writing the site's editor.
conductorScript(({ controls, until, nextTask, markdown, insertion }, exports) => {
  const SMALL_PASTE_CHARACTERS = 500;
  // Some sites show a file's card only once it is uploaded.
  const CARD_MS = 3_000;
  const REMOVAL_MS = 1_000;

  exports.composer = {
    element() {
      return controls.visible("composer");
    },

    /** The part of the page that holds the editor, its buttons and its attachments. */
    area() {
      const editor = this.element();
      return editor ? (controls.around("composer_area", editor) ?? this.sharedWithSend(editor)) : null;
    },

    /**
     * The editor's nearest ancestor that holds Send. If that holds the transcript too, files of earlier messages would
     * be taken for attachments, so the editor's parent is used.
     * @param {HTMLElement} editor
     */
    sharedWithSend(editor) {
      const send = controls.visible("send");
      let area = editor.parentElement;
      while (send && area && !area.contains(send)) area = area.parentElement;
      return area && controls.all("user_message", area).length === 0 ? area : editor.parentElement;
    },

    /** The files that are attached to the message. */
    cards() {
      const area = this.area();
      return area ? controls.all("attachment", area) : [];
    },

    /** @param {Element} element */
    owns(element) {
      return Boolean(
        this.area()?.contains(element) || controls.around("send", element) || controls.around("upload_menu", element),
      );
    },

    text() {
      const editor = this.element();
      if (!editor) return "";
      if (editor instanceof HTMLTextAreaElement) return editor.value;
      const nodes = [...editor.childNodes];
      if (!nodes.some((node) => /^(P|DIV|UL|OL|PRE)$/.test(node.nodeName))) return markdown.verbatim(editor);
      /** @param {Node} node */
      const read = (node) =>
        /^(UL|OL|PRE|BLOCKQUOTE)$/.test(node.nodeName)
          ? markdown.toMarkdown({ childNodes: [node] })
          : markdown.verbatim(node).replace(/\n$/, ""); // A last <br> only gives an empty line its height.
      return nodes.map(read).join("\n");
    },

    /** @param {string} text */
    holds(text) {
      return this.comparable(this.text()) === this.comparable(text);
    },

    /**
     * Editors keep a run of spaces visible with no-break ones, and drop blank space at the end.
     * @param {string} text
     */
    comparable(text) {
      return text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ").trimEnd();
    },

    /** @param {string} text */
    includes(text) {
      return this.comparable(this.text()).includes(this.comparable(text));
    },

    /**
     * How many characters the editor holds, if they are the start of this text and no more. Otherwise 0.
     * @param {string} text
     */
    startHeld(text) {
      const held = this.comparable(this.text());
      return this.comparable(text).startsWith(held) && !this.holds(text) ? held.length : 0;
    },

    /**
     * Replaces the text, lets the editor react, and reads it back. A file that the page makes of the text is removed,
     * since a model may see only part of a file, and nothing shows how much.
     * @param {string} text
     * @param {Way} way
     * @returns {Promise<boolean>}
     */
    async write(text, way) {
      const editor = this.element();
      if (!editor) return false;
      editor.focus({ preventScroll: true });
      const files = this.cards().length;
      await insertion.ways[way](editor, text.replace(/\r\n?/g, "\n"));
      await nextTask();
      if (this.holds(text)) return true;
      const isBigPaste = way === "paste" && Math.min(text.length, insertion.pasting.characters) > SMALL_PASTE_CHARACTERS;
      if (isBigPaste && !this.text().trim()) await until(() => this.cards().length > files, CARD_MS);
      if (this.cards().length <= files || !(await this.removeCardsAfter(files)) || !isBigPaste) return false;
      insertion.pasting.characters = SMALL_PASTE_CHARACTERS;
      return this.write(text, way);
    },

    /**
     * @param {number} kept
     * @returns {Promise<boolean>} whether only so many files are left
     */
    async removeCardsAfter(kept) {
      for (const card of this.cards().slice(kept)) controls.all("remove_attachment", card)[0]?.click();
      return Boolean(await until(() => this.cards().length <= kept, REMOVAL_MS));
    },

    /**
     * @param {string} text
     * @returns {Promise<{way: Way | null, taken: number}>} the way that worked, or the most that any got in
     */
    async replace(text) {
      let taken = 0;
      for (const way of await insertion.order(this.element(), text)) {
        if (await this.write(text, way)) return { way, taken: text.length };
        taken = Math.max(taken, this.startHeld(text));
      }
      return { way: null, taken };
    },

    /** Call it as Send is pressed, by the person or by Conductor. */
    announceSend() {
      insertion.announce(insertion.last !== null && this.includes(insertion.last.text));
    },

    /** @param {HTMLElement} button */
    isEnabled(button) {
      return !button.matches(':disabled, .disabled, [aria-disabled="true"], [aria-disabled="true"] *');
    },

    pressEnter() {
      const init = { key: "Enter", code: "Enter", keyCode: 13, which: 13, bubbles: true, cancelable: true };
      this.element()?.dispatchEvent(new KeyboardEvent("keydown", init));
    },
  };
});
