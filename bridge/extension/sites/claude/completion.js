// Claude's completion: one POST, answered by server-sent events that build the message block by block.
"use strict";
conductorScript(({ routes, values, turns, responses, sse, claudeMessages }) => {
  const { MAX_SIZE, parseJson, name, utf8 } = values;

  const IDLE_TYPES = ["ping", "conversation_ready", "message_limit"];

  /** @param {Observe.Turn} turn @returns {Observe.Reader} */
  function reader(turn) {
    /** @type {Map<number, string | null>} Null for a block that is not text: thinking, a tool's call or its result. */
    const blocks = new Map();
    /** @type {Observe.Json} */
    let message;
    /** @type {unknown} */
    let stopReason;
    let [known, strange, damaged] = [false, false, false];

    function conclude() {
      const reason = claudeMessages.whyStopped(stopReason);
      const text = claudeMessages.joinBlocks([...blocks].sort(([a], [b]) => a - b).map(([, text]) => text ?? ""));
      if (reason || damaged || !text) return turn.end(reason ?? "unreadable");
      const id = name(message?.uuid) ?? name(message?.id) ?? crypto.randomUUID();
      turn.finish({ assistant_message_id: id, raw_text: text, model: name(message?.model) });
    }

    /** @param {Observe.Json} event */
    function extend({ index, delta }) {
      const text = blocks.get(index);
      if (text === null || delta?.type !== "text_delta") return;
      if (text === undefined || typeof delta.text !== "string" || text.length > MAX_SIZE) damaged = true;
      else blocks.set(index, text + delta.text);
    }

    /** @param {Observe.Json} event */
    function take(event) {
      switch (event?.type) {
        case "message_start":
          message = event.message;
          break;
        case "content_block_start":
          blocks.set(event.index, event.content_block?.type === "text" ? (name(event.content_block.text) ?? "") : null);
          break;
        case "content_block_delta":
          extend(event);
          break;
        case "message_delta":
          stopReason = event.delta?.stop_reason ?? stopReason;
          break;
        case "message_stop":
          conclude();
          break;
        case "error":
          turn.end(/rate_limit|exceeded_limit/.test(JSON.stringify(event)) ? "usage_limit" : "error");
          break;
        default:
          damaged ||= event === undefined;
          if (IDLE_TYPES.includes(event?.type)) known = true;
          else strange = true;
      }
    }

    const events = sse.events((data) => take(parseJson(data)));
    return {
      text: events.push,
      // The Stop button closes the stream with no last event, so a readable stream that ends early counts as stopped.
      close() {
        const rest = parseJson(events.rest());
        if (rest) take(rest);
        const understood = blocks.size > 0 || ((known || message) && !strange);
        return understood ? "stopped" : "unreadable";
      },
    };
  }

  /** @param {Observe.Request} request */
  function open({ groups: [conversationId = "", retry], body }) {
    const sent = parseJson(utf8(body));
    const prompt = { conversationId, parentId: name(sent?.parent_message_uuid), text: name(sent?.prompt) ?? "" };
    const kind = retry ? "regenerate" : turns.relate(prompt) === "send" ? "send" : "edit";
    const turn = turns.begin(kind, prompt, "completion");
    return responses.stream(turn, reader(turn));
  }

  routes.push({
    method: "POST",
    path: /^\/api\/organizations\/[^/]+\/chat_conversations\/([^/]+)\/(retry_)?completion$/,
    reads: "stream",
    open,
  });
});
