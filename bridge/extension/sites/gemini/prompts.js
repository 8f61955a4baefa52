// Gemini's turn requests. Their layouts differ and move, so the ids in them are known by their prefixes.
"use strict";
conductorScript(({ values, turns, geminiAccount }, exports) => {
  const MAX_DEPTH = 16;

  /**
   * Every string in a request, through the JSON that is nested in it as text.
   * @param {Observe.Json} json
   * @returns {string[]}
   */
  function stringsIn(json, depth = 0) {
    if (typeof json === "string") {
      const nested = json.startsWith("[") && depth < MAX_DEPTH && values.parseJson(json);
      return nested ? stringsIn(nested, depth + 1) : [json];
    }
    if (typeof json !== "object" || json === null || depth > MAX_DEPTH) return [];
    return Object.values(json).flatMap((value) => stringsIn(value, depth + 1));
  }

  function conversationInAddress() {
    const hex = /\/(?:app|gem\/[^/]+)\/([0-9a-f]+)\/?$/.exec(location.pathname)?.[1];
    return hex ? `c_${hex}` : null;
  }

  exports.geminiPrompts = {
    stringsIn,

    /** @param {string} text @param {string[]} context The request's strings. @param {string} transport */
    begin(text, context, transport) {
      geminiAccount.report();
      const conversationId = context.find((value) => /^c_[0-9a-f]+$/.test(value)) ?? conversationInAddress();
      const parentId = context.find((value) => /^r_[0-9a-f]+$/.test(value)) ?? null;
      const prompt = { conversationId, parentId, text };
      const relation = turns.relate(prompt);
      return turns.begin(relation === "repeat" ? "regenerate" : relation, prompt, transport);
    },
  };
});
