// Reading HTTP responses, on any site: refusals, whole documents, and why a stream ended without an answer.
"use strict";
conductorScript(({ values, turns }, exports) => {
  const { MAX_SIZE } = values;

  /** A refusal says why in its first lines. */
  const REFUSAL_LENGTH = 16384;

  /** @param {Observe.Head} head @param {string} body @returns {Observe.Reason} */
  function refusal({ status, challenged }, body) {
    if (challenged || (status === 403 && /unusual[ _]activity/i.test(body))) return "challenge";
    if (status === 429) return "usage_limit";
    if (status === 413 || (status === 400 && /too[ _]long/i.test(body))) return "too_long";
    // A 403 is also how a site declines a feature, so it means a login only when it speaks of one, or says nothing.
    if (status === 401 || (status === 403 && /^\s*$|session|authenticat|sign.?in|log.?in/i.test(body))) return "login";
    return "error";
  }

  /** @param {(head: Observe.Head, body: string) => void} onBody @returns {Observe.Exchange} */
  function whole(onBody) {
    /** @type {Observe.Head | undefined} */
    let head;
    let body = "";
    return {
      head: (received) => (head = received),
      text(chunk) {
        if (body.length > MAX_SIZE) throw new RangeError("document too long");
        body += chunk;
      },
      end(how) {
        if (head && how === "closed") onBody(head, body);
      },
    };
  }

  /** The body of a response that refuses a turn. @param {Observe.Turn} turn @param {Observe.Head} head */
  function refused(turn, head) {
    let complaint = "";
    return {
      text: (/** @type {string} */ chunk) => void (complaint += chunk.slice(0, REFUSAL_LENGTH - complaint.length)),
      end: () => turn.end(refusal(head, complaint), head.status),
    };
  }

  exports.responses = {
    refusal,
    refused,
    whole,

    /**
     * A document that holds a chat's messages. The chat counts as loading until one comes with success.
     * @param {string | null} conversationId @param {(body: string) => void} onBody
     */
    history(conversationId, onBody) {
      turns.reportLoading(conversationId, false);
      return whole(({ ok }, body) => {
        if (!ok) return;
        turns.reportLoading(conversationId, true);
        onBody(body);
      });
    },

    /**
     * @param {Observe.Turn} turn @param {Observe.Reader} reader
     * @param {(reason: Observe.Reason) => void} unanswered Called at the end, with the reason in case no answer came.
     * @returns {Observe.Exchange}
     */
    stream(turn, reader, unanswered = turn.end) {
      /** @type {ReturnType<typeof refused> | undefined} */
      let complaint;
      let empty = true;
      return {
        head(head) {
          if (head.ok) turn.accept();
          else complaint = refused(turn, head);
        },
        text(chunk) {
          empty &&= chunk === "";
          if (complaint) complaint.text(chunk);
          else if (!turn.over) reader.text(chunk);
        },
        end(how) {
          if (complaint) return complaint.end();
          if (how === "garbled") return unanswered("unreadable");
          const reason = reader.close();
          if (how === "aborted") unanswered("stopped");
          else unanswered(how === "failed" || empty ? "cut" : reason);
        },
      };
    },
  };
});
