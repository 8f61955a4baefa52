// Tells a turn from the other requests to a general endpoint, such as one for a title, by what was pressed before it.
"use strict";
conductorScript(({ exchanges }, exports) => {
  /** How soon after a click its request leaves. */
  const REQUEST_MS = 2_000;

  /** What the editor held at the last press that found text in it, until a request carries that. */
  let draft = "";
  /** When something was last pressed while no answer was being written. */
  let idlePressAt = -Infinity;
  let lastPrompt = "";

  /** What is left of a text when a page has trimmed it or escaped it. @param {string} text */
  const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "") || text.trim();

  document.addEventListener("conductor:pressed", (event) => {
    const { detail } = /** @type {CustomEvent} */ (event);
    exchanges.enqueue(() => {
      const { text, is_busy } = JSON.parse(detail);
      draft = letters(text) || draft;
      if (!is_busy) idlePressAt = Date.now();
    });
  });

  /** A page may cut the text, or add to its end. @param {string} prompt */
  function isDraft(prompt) {
    const sent = letters(prompt);
    return Boolean(sent && draft) && (sent.startsWith(draft) || draft.startsWith(sent));
  }

  exports.presses = {
    isDraft,

    /**
     * A press accounts for one request at most.
     * @param {string} prompt
     * @returns {TurnEvent["kind"] | null} null for a request that the page made by itself
     */
    claim(prompt) {
      const sent = letters(prompt);
      const isSend = isDraft(prompt);
      const wrapsLastPrompt = lastPrompt !== "" && sent.indexOf(lastPrompt) > 0;
      if (!isSend && (!sent || wrapsLastPrompt || Date.now() - idlePressAt > REQUEST_MS)) return null;
      const kind = isSend ? "send" : sent === lastPrompt ? "regenerate" : "edit";
      [draft, idlePressAt, lastPrompt] = ["", -Infinity, sent];
      return kind;
    },
  };
});
