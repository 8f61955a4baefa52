// The messages, groups and blocks that Claude's timeline has sent. It outlives the streams, which close at any time.
"use strict";
conductorScript(({ values, claudeMessages }, exports) => {
  const { MAX_SIZE, name, remember, ancestry } = values;

  const [INLINE, MARKDOWN, FOLDED] = [1, 2, 2];
  /** Text is released when its message completes, so this limits only those that never do. */
  const REMEMBERED = 16384;

  /** @type {Map<string, Observe.TimelineMessage>} */
  const messages = new Map();
  /** @type {Map<string, ReturnType<typeof readGroup>>} */
  const groups = new Map();
  /** @type {Map<string, ReturnType<typeof readBlock>>} */
  const blocks = new Map();
  /** @type {Map<string | null, string>} */
  const models = new Map();

  /** @param {Observe.Proto} message @param {string | null} conversationId @returns {Observe.TimelineMessage} */
  const readMessage = (message, conversationId) => ({
    id: message.string(1),
    conversationId: name(message.string(2)) ?? conversationId,
    role: message.number(3) === 1 ? "user" : message.number(3) === 2 ? "assistant" : "other",
    index: message.number(4),
    complete: message.number(6) === 1,
    stopReason: message.number(7),
    parentId: name(message.string(11)),
  });

  /** @param {Observe.Proto} group */
  const readGroup = (group) => ({
    messageId: group.string(2),
    index: group.number(3),
    inline: group.number(4) === INLINE,
    compared: group.string(14) !== "",
  });

  /** @param {Observe.Proto} block */
  const readBlock = (block) => ({
    groupId: block.string(2),
    index: block.number(3),
    text: block.string(9),
    shown: !block.has(21) && block.number(24) !== FOLDED,
    markdown: block.message(10)?.number(1) === MARKDOWN,
    truncated: block.number(19) === 1,
  });

  /**
   * Replaces in place, so that equal indexes keep the order in which they first came.
   * @template V
   * @param {Map<string, V>} map
   * @param {string} id
   * @param {V} value
   */
  function put(map, id, value) {
    if (map.has(id)) map.set(id, value);
    else remember(map, id, value, REMEMBERED);
  }

  /**
   * The blocks that a message shows, in order. Thinking and tool output are in groups that are not inline.
   * @param {string} id
   */
  function shownBlocks(id) {
    const found = [];
    for (const block of blocks.values()) {
      const group = groups.get(block.groupId);
      if (group?.messageId === id && group.inline && block.shown) found.push({ ...block, group });
    }
    return found.sort((a, b) => a.group.index - b.group.index || a.index - b.index);
  }

  /** @param {Observe.TimelineMessage} message @returns {Answer | Observe.Reason} */
  function outcome({ id, conversationId, stopReason }) {
    const reason = claudeMessages.whyStopped(stopReason);
    if (reason) return reason;
    const parts = shownBlocks(id).filter(({ markdown }) => markdown);
    if (parts.some(({ group }) => group.compared)) return "ambiguous";
    const text = claudeMessages.joinBlocks(parts.map((block) => block.text));
    if (!text || parts.some(({ truncated }) => truncated)) return "unreadable";
    return { assistant_message_id: id, raw_text: text, model: models.get(conversationId) ?? null };
  }

  /** @param {Observe.TimelineMessage[]} settled */
  function release(settled) {
    if (settled.length === 0) return;
    const ids = new Set(settled.map(({ id }) => id));
    for (const [id, block] of blocks) if (ids.has(groups.get(block.groupId)?.messageId ?? "")) blocks.delete(id);
    for (const [id, group] of groups) if (ids.has(group.messageId)) groups.delete(id);
  }

  exports.claudeTimeline = {
    outcome,
    release,
    /** @param {string} id */
    message: (id) => messages.get(id),

    /** @param {Observe.Proto} update */
    update(update) {
      const conversation = update.message(2);
      const named = name(conversation?.string(1));
      const changed = update.messages(3).map((message) => readMessage(message, named));
      const conversationId = named ?? changed[0]?.conversationId ?? null;
      const model = name(conversation?.string(6, 2));
      if (model && conversationId) remember(models, conversationId, model, REMEMBERED);

      if (update.number(1)) release(changed);
      for (const message of changed) remember(messages, message.id, message, REMEMBERED);
      for (const group of update.messages(4)) put(groups, group.string(1), readGroup(group));
      for (const block of update.messages(5)) put(blocks, block.string(1), readBlock(block));
      for (const id of update.strings(10)) messages.delete(id);
      for (const id of update.strings(11)) groups.delete(id);
      for (const id of update.strings(12)) blocks.delete(id);
      return { conversationId, status: conversation?.number(3) ?? 0, changed };
    },

    /** @param {Observe.Proto} append */
    append(append) {
      const block = blocks.get(append.string(1));
      const hiddenArm = append.number(8) !== 0 || append.strings(8).length > 0;
      if (!block || hiddenArm) return;
      if (block.text.length > MAX_SIZE) block.truncated = true;
      else block.text += append.string(2);
    },

    /** @param {Observe.TimelineMessage[]} loaded @param {string} leafId */
    pastTurns(loaded, leafId) {
      const byId = new Map(loaded.map((message) => [message.id, message]));
      const ordered = [...loaded].sort((a, b) => a.index - b.index);
      const linked = ordered.slice(1).every(({ parentId }) => parentId);
      const leaf = byId.get(leafId) ?? ordered.at(-1);
      /** @type {Observe.PastTurn[]} */
      const past = [];
      for (const message of linked ? ancestry(leaf, ({ parentId }) => byId.get(parentId ?? "")) : ordered) {
        const asked = past.at(-1);
        if (message.role === "user") {
          const text = shownBlocks(message.id)
            .map((block) => block.text)
            .join("\n");
          past.push({ parentId: message.parentId, text, answer: null });
        } else if (asked && message.role === "assistant" && message.complete) {
          // Compaction adds an empty message after the answer.
          const answer = outcome(message);
          if (typeof answer !== "string") asked.answer = answer;
        }
      }
      return past;
    },
  };
});
