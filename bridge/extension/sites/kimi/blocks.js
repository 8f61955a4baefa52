// Kimi sends the system's, the person's and the assistant's messages in one stream. A block does not name its message,
// and a change of status does not name a role, so this adds `answer` to the frames that are about the assistant's.
"use strict";
conductorScript(({ values, decoders, words }) => {
  const { MAX_SIZE, list, name } = values;

  decoders.connect = () => {
    /** @type {string | null} */
    let answerId = null;
    /** Whether the blocks that come now are the answer's. */
    let answering = false;
    /** @type {Map<unknown, string>} By block id, in the order of the answer. */
    const texts = new Map();
    let size = 0;

    /** @param {unknown} op @param {Observe.Json} block */
    function write(op, block) {
      if (!block?.text) return;
      const before = op === "set" ? "" : op === "append" ? texts.get(block.id) : undefined;
      const content = block.text.content ?? "";
      if (before === undefined || typeof content !== "string") throw new TypeError("text that fits no block");
      if ((size += content.length) > MAX_SIZE) throw new RangeError("answer too long");
      texts.set(block.id, before + content);
    }

    return (frame) => {
      const { heartbeat, op, block, message } = frame.data ?? {};
      if (heartbeat) return [];
      const id = name(message?.id);
      if (message?.role) answering = message.role === "assistant";
      if (answering) for (const each of block ? [block] : list(message?.blocks)) write(op, each);
      // A message that is complete from the start proves nothing, so its first status is left out.
      if (message?.role === "assistant" && id !== answerId) return [{ ...frame, answer: { id: (answerId = id) } }];
      if (!id || id !== answerId) return [frame];
      const text = [...texts.values()].filter(Boolean).join("\n\n");
      return [{ ...frame, answer: { id, status: message.status, text } }];
    };
  };

  words.add("kimi ai gateway generating think stage multi");
});
