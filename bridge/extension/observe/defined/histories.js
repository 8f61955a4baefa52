// Reads a chat's messages, as the page loads them, by its definition's `histories`.
"use strict";
conductorScript(({ values, turns, responses, picks }, exports) => {
  const { ancestry, parseJson } = values;
  const { at, matches, pick } = picks;

  /** @typedef {{id: string | null, parentId: string | null, fields: Observe.Json}} Message */

  /**
   * The messages on show, oldest first.
   * @param {Defined.History} history @param {object} listed @param {string | null} leafId
   * @returns {Message[]}
   */
  function branchOf({ message_id = "id", parent_id, leaf, newest_first }, listed, leafId) {
    const messages = Object.entries(listed).map(([key, fields]) => ({
      id: Array.isArray(listed) ? pick(fields, message_id) : key,
      parentId: pick(fields, parent_id) || null,
      fields,
    }));
    if (!leaf) return newest_first ? messages.reverse() : messages;
    const byId = new Map(messages.filter(({ id }) => id).map((message) => [message.id, message]));
    return ancestry(byId.get(leafId), ({ parentId }) => byId.get(parentId));
  }

  /** @param {Defined.History} history @param {string} conversationId @param {Observe.Json} loaded */
  function report(history, conversationId, loaded) {
    const { messages, prompt, answer, complete } = history;
    const listed = typeof messages === "string" && at(loaded, messages);
    if (!prompt || !listed || typeof listed !== "object") return;

    /** @type {Observe.PastTurn[]} */
    const past = [];
    for (const { id, parentId, fields } of branchOf(history, listed, pick(loaded, history.leaf))) {
      if (matches(fields, prompt.when)) past.push({ parentId, text: pick(fields, prompt.text) ?? "", answer: null });
      const [asked, raw_text] = [past.at(-1), answer && matches(fields, answer.when) && pick(fields, answer.text)];
      if (asked && id && raw_text) asked.answer = { assistant_message_id: id, raw_text, model: null };
    }
    // Messages in a shape that is not known would look like proof that a marker is absent.
    const isUnderstood = Object.keys(listed).length === 0 || past.some(({ text }) => text);
    turns.reportHistory(conversationId, past, isUnderstood && Boolean(complete) && matches(loaded, complete));
  }

  exports.histories = {
    /** @param {Defined.History} history @param {Defined.Sent} sent */
    open(history, sent) {
      const id = pick(sent, history.conversation_id);
      if (id) return responses.history(id, (body) => report(history, id, { ...sent, response: parseJson(body) }));
    },
  };
});
