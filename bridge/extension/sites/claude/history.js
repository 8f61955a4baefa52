// A Claude conversation as the page loads it over REST: the whole tree, of which one branch is shown.
"use strict";
conductorScript(({ routes, values, turns, responses, claudeMessages }) => {
  const { parseJson, list, name, ancestry } = values;

  /** @param {Observe.Json} message */
  function textOf({ content, text }) {
    const blocks = list(content).filter((block) => block?.type === "text");
    return claudeMessages.joinBlocks(blocks.map((block) => name(block.text) ?? "")) || (name(text) ?? "");
  }

  /**
   * Not every stored message has a stop reason; one that is still being written has a block with no end.
   * @param {Observe.Json} message
   */
  function isFinished(message) {
    if (message.truncated) return false;
    if ("stop_reason" in message) return claudeMessages.whyStopped(message.stop_reason) === null;
    return !list(message.content).some((block) => block?.stop_timestamp === null);
  }

  /** @param {Observe.Json} loaded @returns {Observe.PastTurn[]} */
  function pastTurns(loaded) {
    const messages = list(loaded.chat_messages);
    const byId = new Map(messages.map((message) => [message.uuid, message]));
    const leaf = byId.get(loaded.current_leaf_message_uuid) ?? messages.at(-1);
    const linked = messages.slice(1).every((message) => message.parent_message_uuid);
    /** @type {Observe.PastTurn[]} */
    const past = [];
    for (const message of linked ? ancestry(leaf, (child) => byId.get(child.parent_message_uuid)) : messages) {
      const [asked, text] = [past.at(-1), textOf(message)];
      if (message.sender !== "assistant") {
        past.push({ parentId: name(message.parent_message_uuid), text, answer: null });
      } else if (asked && text && isFinished(message)) {
        asked.answer = {
          assistant_message_id: message.uuid,
          raw_text: text,
          model: name(message.model ?? loaded.model),
        };
      }
    }
    return past;
  }

  routes.push({
    method: "GET",
    path: /^\/api\/organizations\/[^/]+\/chat_conversations\/([^/]+)$/,
    reads: "document",
    open: ({ groups: [conversationId = ""] }) =>
      responses.history(conversationId, (body) => {
        const loaded = parseJson(body);
        const messages = loaded?.chat_messages;
        // Messages in a shape that is not known would look like proof that a marker is absent.
        if (!Array.isArray(messages) || !messages.every((message) => name(message?.uuid) && message.sender)) return;
        turns.reportHistory(conversationId, pastTurns(loaded), true);
      }),
  });
});
