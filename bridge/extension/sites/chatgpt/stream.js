// The events of one ChatGPT turn, as deltas or as whole messages, whichever connection brings them.
"use strict";
conductorScript(({ values, sse, chatgptDelta, chatgptMessages }, exports) => {
  const { parseJson, list, name } = values;

  /** @param {string} data @param {Observe.Json} frame */
  const isEnd = (data, frame) => data === "[DONE]" || frame?.type === "message_stream_complete";

  /** @param {Observe.Json} document @returns {Observe.Reason} */
  function errorOf({ error, error_code }) {
    const said = JSON.stringify([error, error_code]);
    if (/too[ _]long|length_exceeded|conversation_too_large/i.test(said)) return "too_long";
    return /(rate|usage|message|model)[ _](limit|cap)|too many requests/i.test(said) ? "usage_limit" : "error";
  }

  exports.chatgptStream = {
    /**
     * With `onHandoff` the stream is the turn's HTTP response, and its end frame concludes the turn. Without, it is a
     * socket topic, whose caller concludes once it knows that no item is missing.
     * @param {Observe.Turn} turn @param {(topicIds: string[]) => void} [onHandoff]
     * @returns {Observe.ChatgptDecoder}
     */
    decoder(turn, onHandoff) {
      const deltas = chatgptDelta.decoder();
      /** @type {Map<unknown, Observe.Json>} */
      const messages = new Map();
      /** @type {Observe.Reason | null} */
      let failure = null;
      let ended = false;

      function conclude() {
        const answer = failure ?? chatgptMessages.findAnswer([...messages.values()]);
        if (typeof answer === "string") turn.end(answer);
        else turn.finish(answer);
      }

      /** @param {Observe.Json} document */
      function keep(document) {
        turn.identify(document.conversation_id);
        // A new chat's request names a placeholder as its parent. An edit of that prompt will name the true one.
        turn.follows(document.input_message?.metadata?.parent_id);
        if (document.error) turn.end(errorOf(document));
        if (document.message) messages.set(document.message.id, document.message);
      }

      /** @returns {Observe.Reader} For one connection. A later one carries on from the earlier, or replays it. */
      function connect() {
        let handedOff = false;
        let known = false;
        let strange = false;
        deltas.restart();

        /** @param {string} data */
        function take(data) {
          const frame = parseJson(data);
          if (isEnd(data, frame)) {
            // After a handoff this closes the connection, and says nothing of the turn.
            if (handedOff) return;
            turn.identify(frame?.conversation_id);
            ended = true;
            if (onHandoff) conclude();
          } else if (frame === "v1") {
            known = true;
            deltas.restart();
          } else if (typeof frame !== "object" || frame === null) {
            // Another encoding, or a frame that is lost: either way the text can no longer be trusted.
            failure = "unreadable";
          } else if (frame.type === "stream_handoff") {
            handedOff = true;
            turn.identify(frame.conversation_id);
            onHandoff?.(list(frame.options).flatMap((option) => name(option?.topic_id) ?? []));
          } else if (frame.type === undefined && ("v" in frame || "o" in frame)) {
            try {
              keep(deltas.apply(frame));
            } catch {
              failure = "unreadable";
            }
          } else {
            if (frame.conversation_id) known = true;
            else strange = true;
            keep(frame.type === undefined ? frame : { ...frame, message: null });
          }
        }

        const events = sse.events(take);
        return {
          text: events.push,
          close() {
            // Any other unclosed event is left alone: a resume sends it again, and text would be doubled.
            const rest = events.rest();
            if (isEnd(rest, parseJson(rest))) take(rest);
            return failure ?? (messages.size > 0 || (known && !strange) ? "cut" : "unreadable");
          },
        };
      }

      return {
        connect,
        conclude,
        /** The end frame has been read. */
        get ended() {
          return ended;
        },
      };
    },
  };
});
