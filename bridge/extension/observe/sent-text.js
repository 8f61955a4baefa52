// Compares the text in a turn request with the text that Conductor typed. None of it leaves the page.
"use strict";
conductorScript(({ exchanges }, exports) => {
  const INVISIBLE = /[\u200b\u2060\ufeff]/g;
  const ESCAPE = /\\|&(?:#x?[0-9a-f]+|amp|lt|gt|nbsp);/gi;

  /** What Conductor typed of the message that is leaving the editor. The person may have written around it. */
  let typed = "";

  document.addEventListener("conductor:sending", (event) => {
    const { detail } = /** @type {CustomEvent} */ (event);
    exchanges.enqueue(() => (typed = typeof detail === "string" ? detail : ""));
  });

  /** @param {string} text */
  const unixLines = (text) => text.replace(/\r\n?/g, "\n");

  /**
   * What is left of a text when all that a Markdown serializer may add or rewrite is taken out.
   * @param {string} text
   */
  const skeleton = (text) => text.replace(ESCAPE, "").replace(/[\s&<>\u200b\u2060]/g, "");

  /** @param {string} text */
  const escapesIn = (text) => text.match(ESCAPE)?.length ?? 0;

  /** @param {string} meant @param {string} sent @returns {Verdict} */
  function verdictOn(meant, sent) {
    if (sent.includes(meant)) return "exact";
    if (sent.replace(INVISIBLE, "").includes(meant.replace(INVISIBLE, ""))) return "padded";
    if (skeleton(sent).includes(skeleton(meant))) return escapesIn(sent) > escapesIn(meant) ? "escaped" : "altered";
    // A cut may leave half of a character or of an escape at the end.
    return skeleton(meant).startsWith(skeleton(sent).slice(0, -8)) ? "cut" : "altered";
  }

  /**
   * How much of a text a cut request holds. Escapes and padding make the request longer, so it is counted in what they
   * leave alone, and never comes out too high.
   * @param {string} meant @param {string} sent
   */
  function charactersTaken(meant, sent) {
    if (meant.startsWith(sent)) return sent.length;
    let [taken, left] = [0, skeleton(sent).length];
    for (const piece of meant.match(/\S*\s*/g) ?? []) {
      if ((left -= skeleton(piece).length) <= 0) break;
      taken += piece.length;
    }
    return taken;
  }

  exports.sentText = {
    /**
     * How a turn request holds the text that Conductor typed for it. There is no verdict when it typed none.
     * @param {string} request @returns {Pick<TurnEvent, "verdict" | "taken_characters">}
     */
    judge(request) {
      const [meant, sent] = [unixLines(typed).trim(), unixLines(request)];
      typed = "";
      if (!meant || !sent) return {};
      const verdict = verdictOn(meant, sent);
      return verdict === "cut" ? { verdict, taken_characters: charactersTaken(meant, sent) } : { verdict };
    },
  };
});
