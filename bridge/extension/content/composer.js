// Reading and writing the site's editor.

const composer = {
  element() {
    return controls.visible("composer");
  },

  /** The part of the page that holds the editor, its buttons and its attachments. */
  area() {
    const editor = this.element();
    return editor ? (controls.around("composer_area", editor) ?? this.sharedWithSend(editor)) : null;
  },

  /**
   * The editor's nearest ancestor that holds Send, short of one with the transcript, whose files are no attachments.
   * @param {HTMLElement} editor
   */
  sharedWithSend(editor) {
    const send = controls.visible("send");
    let area = editor.parentElement;
    while (send && area && !area.contains(send)) area = area.parentElement;
    return area && controls.all("user_message", area).length === 0 ? area : editor.parentElement;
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
    if (!nodes.some((node) => /^(P|DIV)$/.test(node.nodeName))) return verbatim(editor);
    // A paragraph's last <br> only props it open.
    return nodes.map((node) => verbatim(node).replace(/\n$/, "")).join("\n");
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

  /**
   * Ways to replace the editor's text, best first. Only the first is exact in every editor, browser and hidden tab.
   * @type {((editor: HTMLElement, text: string) => void)[]}
   */
  writers: [
    function writeParagraphs(editor, text) {
      if (editor instanceof HTMLTextAreaElement) {
        editor.value = text;
        editor.dispatchEvent(new Event("input", { bubbles: true }));
        return;
      }
      const paragraphs = document.createDocumentFragment();
      for (const line of text.split("\n")) {
        paragraphs.appendChild(document.createElement("p")).append(line || document.createElement("br"));
      }
      editor.replaceChildren(paragraphs);
    },
    function typeLines(editor, text) {
      getSelection()?.selectAllChildren(editor);
      document.execCommand("delete");
      text.split("\n").forEach((line, index) => {
        if (index) document.execCommand("insertParagraph");
        if (line) document.execCommand("insertText", false, line);
      });
    },
    function paste(editor, text) {
      getSelection()?.selectAllChildren(editor);
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      // Firefox ignores `clipboardData`, and has `data` and `dataType` for the same purpose.
      const init = { bubbles: true, cancelable: true, clipboardData, data: text, dataType: "text/plain" };
      editor.dispatchEvent(new ClipboardEvent("paste", init));
    },
  ],

  /**
   * Replaces the text, lets the editor react, and reads it back.
   * @param {string} text
   * @param {(editor: HTMLElement, text: string) => void} writer
   */
  async write(text, writer) {
    const editor = this.element();
    if (!editor) return false;
    editor.focus({ preventScroll: true });
    writer(editor, text.replace(/\r\n?/g, "\n"));
    await nextTask();
    return this.holds(text);
  },

  /** @param {string} text */
  async replace(text) {
    for (const writer of this.writers) if (await this.write(text, writer)) return true;
    return false;
  },

  /**
   * Puts text above whatever the person has typed.
   * @param {string} text
   */
  async prepend(text) {
    const draft = this.text();
    if (this.comparable(draft).includes(this.comparable(text))) return true;
    if (await this.replace(`${text.trimEnd()}\n\n${draft}`)) return true;
    await this.replace(draft);
    return false;
  },

  /** @param {HTMLElement} button */
  isEnabled(button) {
    return !button.matches(':disabled, [aria-disabled="true"], [aria-disabled="true"] *');
  },

  pressEnter() {
    const init = { key: "Enter", code: "Enter", keyCode: 13, which: 13, bubbles: true, cancelable: true };
    this.element()?.dispatchEvent(new KeyboardEvent("keydown", init));
  },
};
