// Which of a ChatGPT turn's messages is its answer. Streams and history hold the same message objects.
"use strict";
conductorScript(({ values }, exports) => {
  const { list, name } = values;

  const HIDING_FLAGS = ["is_visually_hidden_from_conversation", "is_thinking_preamble_message", "is_message_fragment"];
  /** @type {Map<unknown, Observe.Reason>} */
  const FINISH_TYPES = new Map([
    ["interrupted", "stopped"],
    ["max_tokens", "max_tokens"],
    ["content_filter", "refused"],
  ]);
  /** The page draws another message in the place of each of these. */
  const ONLY_REFERENCES = /^(?:\s*::chatgpt-content-reference\{[^}]*\})+\s*$/;

  /** @param {Observe.Json} message */
  function textOf(message) {
    return list(message?.content?.parts)
      .filter((part) => typeof part === "string")
      .join("");
  }

  /**
   * Not thinking, a tool call, or a fragment of a merged message.
   * @param {Observe.Json} message
   */
  function isForThePerson(message) {
    return (
      message?.author?.role === "assistant" &&
      message.recipient === "all" &&
      (message.channel ?? "final") === "final" &&
      message.content?.content_type === "text" &&
      !HIDING_FLAGS.some((flag) => message.metadata?.[flag])
    );
  }

  /**
   * Some ordinary replies have no `finish_details`.
   * @param {Observe.Json} message
   */
  function isFinished(message) {
    const finish = message.metadata?.finish_details?.type ?? "stop";
    return message.status === "finished_successfully" && message.end_turn === true && finish === "stop";
  }

  /** @param {Observe.Json[]} messages @returns {Answer | Observe.Reason} Their one answer, or why there is none. */
  function findAnswer(messages) {
    const shown = messages.filter(isForThePerson);
    const [answer, rival] = shown.filter((message) => isFinished(message) && name(message.id) && textOf(message));
    if (rival) return "ambiguous";
    if (answer) {
      if (ONLY_REFERENCES.test(textOf(answer))) return "unreadable";
      const model = name(answer.metadata?.model_slug) ?? name(answer.metadata?.resolved_model_slug);
      return { assistant_message_id: answer.id, raw_text: textOf(answer), model };
    }
    // A turn can be stopped while the model is still thinking, before there is any message for the person.
    const last = shown.at(-1) ?? messages.at(-1);
    const reason = FINISH_TYPES.get(last?.metadata?.finish_details?.type);
    if (reason) return reason;
    return ["in_progress", "finished_partial_completion"].includes(last?.status) ? "stopped" : "unreadable";
  }

  exports.chatgptMessages = { ONLY_REFERENCES, textOf, findAnswer };
});
