// What responses have in common on every site: HTTP refusals, whole documents, and how a stream's end is judged.
(() => {
  "use strict";
  const { MAX_SIZE } = ConductorObserver.values;
  const { turns } = ConductorObserver;

  /** A refusal says why in its first lines. */
  const REFUSAL_LENGTH = 16384;

  /** @type {Observe.Shared["answers"]["refusal"]} */
  function refusal({ status, challenged }, body) {
    if (challenged || (status === 403 && /unusual activity/i.test(body))) return "challenge";
    if (status === 429) return "usage_limit";
    if (status === 413 || (status === 400 && /too[ _]long/i.test(body))) return "too_long";
    // A 403 is also how a site declines a feature, so it means a login only when it speaks of one, or says nothing.
    if (status === 401 || (status === 403 && /^\s*$|session|authenticat|sign.?in|log.?in/i.test(body))) return "login";
    return "error";
  }

  /** @type {Observe.Shared["answers"]["whole"]} */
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

  ConductorObserver.answers = {
    refusal,
    whole,

    history(conversationId, onBody) {
      turns.reportLoading(conversationId, false);
      return whole(({ ok }, body) => {
        if (!ok) return;
        turns.reportLoading(conversationId, true);
        onBody(body);
      });
    },

    stream(turn, reader, unanswered = turn.end) {
      /** @type {Observe.Head | undefined} */
      let refused;
      let complaint = "";
      let empty = true;
      return {
        head(head) {
          if (head.ok) turn.accept();
          else refused = head;
        },
        text(chunk) {
          empty &&= chunk === "";
          if (refused) complaint += chunk.slice(0, REFUSAL_LENGTH - complaint.length);
          else if (!turn.over) reader.text(chunk);
        },
        end(how) {
          if (refused) return turn.end(refusal(refused, complaint), refused.status);
          if (how === "garbled") return unanswered("unreadable");
          const reason = reader.close();
          if (how === "aborted") unanswered("stopped");
          else unanswered(how === "failed" || empty ? "cut" : reason);
        },
      };
    },
  };
})();
