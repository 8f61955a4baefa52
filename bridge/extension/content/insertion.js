// The ways of putting text in an editor, and which of them this site has been seen to damage on sending.
conductorScript(({ site, nextTask }, exports) => {
  // Every known site and plan takes this many characters.
  const SAFE_CHARACTERS = 8_000;
  const LEAST_LIMIT = 2_000;
  const DAMAGING_VERDICTS = ["escaped", "cut", "altered"];
  /** The most characters in one paste. A longer one becomes a file on some sites and plans. */
  const pasting = { characters: 4_000 };

  /**
   * Makes an edit as a key press does: the page is asked first, and the browser acts only if the page does not.
   * `execCommand` alone does not ask, and an editor that keeps a model of its own, as Lexical does, then undoes it.
   * @param {HTMLElement} editor @param {string} inputType @param {string} command @param {string} [data]
   */
  function edit(editor, inputType, command, data) {
    const request = new InputEvent("beforeinput", { bubbles: true, cancelable: true, inputType, data });
    if (editor.dispatchEvent(request)) document.execCommand(command, false, data);
  }

  /** @param {HTMLElement} editor */
  async function clear(editor) {
    getSelection()?.selectAllChildren(editor);
    // The browser tells the editor of a new selection only later.
    document.dispatchEvent(new Event("selectionchange"));
    edit(editor, "deleteContentBackward", "delete");
    await nextTask();
  }

  exports.insertion = {
    /** @type {{text: string, way: Way} | null} what Conductor last put in the editor, and how */
    last: null,
    pasting,

    /**
     * Whether a text is long enough for its length to be why a page does not take it.
     * @param {string} text
     */
    isLong: (text) => text.length > SAFE_CHARACTERS,

    /**
     * Whether a page that took only so many characters has a limit on length. With fewer, it has some other fault.
     * @param {number} taken
     */
    isLimit: (taken) => taken >= LEAST_LIMIT,

    /** @type {Record<Way, (editor: HTMLElement, text: string) => unknown>} each replaces the editor's text */
    ways: {
      literal(editor, text) {
        // ProseMirror takes a single run of text for typing, and drops the span around it.
        if (text && !text.includes("\n")) return this.paste(editor, text);
        const paragraph = document.createElement("p");
        const span = paragraph.appendChild(document.createElement("span"));
        span.setAttribute(site.literalText?.attribute ?? "", "");
        text.split("\n").forEach((line, index) => span.append(...(index ? [document.createElement("br")] : []), line));
        // A <br> at the end of a paragraph is not a line break: it only gives an empty line its height.
        if (!text || text.endsWith("\n")) paragraph.append(document.createElement("br"));
        editor.replaceChildren(paragraph);
      },

      paragraphs(editor, text) {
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

      async typing(editor, text) {
        await clear(editor);
        text.split("\n").forEach((line, index) => {
          if (index) edit(editor, "insertParagraph", "insertParagraph");
          if (line) edit(editor, "insertText", "insertText", line);
        });
      },

      async paste(editor, text) {
        await clear(editor);
        const pieces = text.match(new RegExp(`.{1,${pasting.characters}}`, "gsu")) ?? [];
        for (const [index, data] of pieces.entries()) {
          if (index === 1) {
            await nextTask();
            // If the first piece became a file, so would each of the others, and sites ration uploads.
            if (!(editor instanceof HTMLTextAreaElement ? editor.value : editor.textContent)) return;
          }
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", data);
          // Firefox ignores `clipboardData`, and has `data` and `dataType` for the same purpose.
          const init = { bubbles: true, cancelable: true, clipboardData, data, dataType: "text/plain" };
          editor.dispatchEvent(new ClipboardEvent("paste", init));
        }
      },
    },

    /**
     * The ways to try, best first. Those whose text the site has altered come last, the latest at the very end.
     * @param {HTMLElement | undefined} editor
     * @param {string} text
     * @returns {Promise<Way[]>}
     */
    async order(editor, text) {
      const damaging = await this.damaging();
      /** @param {Way[]} ways */
      const ranked = (...ways) => ways.sort((a, b) => damaging.indexOf(a) - damaging.indexOf(b));
      // Writing the DOM is the only way that is exact in every editor, browser and hidden tab.
      const escapes = site.literalText && editor?.matches(site.literalText.editor);
      // Typing a long text would freeze the tab for seconds.
      const typing = /** @type {Way[]} */ (this.isLong(text) ? [] : ["typing"]);
      if (!escapes) return ranked("paragraphs", ...typing, "paste");
      // This editor escapes ordinary text, so those ways are only for when it takes no other.
      return [...ranked("literal", "paste"), "paragraphs", ...typing];
    },

    /** @returns {Promise<Way[]>} */
    async damaging() {
      const key = `damaging/${site.platform}`;
      return /** @type {Way[] | undefined} */ ((await chrome.storage.local.get(key))[key]) ?? [];
    },

    /**
     * Tells the observers what Conductor typed of the message that is leaving, to compare with its request.
     * @param {boolean} isThere whether the message still holds that text
     */
    announce(isThere) {
      document.dispatchEvent(new CustomEvent("conductor:sending", { detail: (isThere && this.last?.text) || "" }));
    },

    /** @param {Verdict | null | undefined} verdict */
    async learn(verdict) {
      if (!this.last || !DAMAGING_VERDICTS.includes(verdict ?? "")) return;
      const { text, way } = this.last;
      if (verdict === "cut" && this.isLong(text)) return; // Its length was at fault, and not the way.
      const others = (await this.damaging()).filter((other) => other !== way);
      await chrome.storage.local.set({ [`damaging/${site.platform}`]: [...others, way] });
    },
  };
});
