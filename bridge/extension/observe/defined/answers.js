// Builds one answer from a stream's frames, by its definition's rules.
"use strict";
conductorScript(({ values, turns, picks, documents }, exports) => {
  const { MAX_SIZE } = values;
  const { matches, pick } = picks;

  /** A socket does not close after an answer, so only time shows that its format has changed. */
  const FIRST_FRAME_MS = 30_000;

  /** @type {Record<string, Defined.Decoder>} By transport. A site's own code adds them. */
  const decoders = Object.create(null);
  /** @type {string | null} */
  let account = null;

  /** @param {Defined.Rule["end"]} end @returns {end is Observe.Reason} */
  const isReason = (end) => !["final", "final_at_close", "not_yet", "close"].includes(end ?? "final");

  /** @param {string | null} id */
  function noteAccount(id) {
    if (id && id !== account) turns.emit({ event: "account", account_id: (account = id) });
  }

  /**
   * @param {Defined.Stream} stream @param {Defined.TurnRequest} request @param {Defined.Sent} sent
   * @param {Observe.Turn} turn
   */
  function reader(stream, request, sent, turn) {
    const decode = decoders[stream.transport]?.(sent) ?? ((frame) => [frame]);
    const patched = stream.patches ? documents(stream.patches) : (/** @type {Defined.Frame} */ frame) => frame;
    let [text, model] = ["", pick(sent, request.model)];
    /** @type {string | null} As the frames give it. */
    let id = null;
    let [understood, finalAtClose, ended] = [false, false, false];
    if (stream.socket) turn.endLater("unreadable", FIRST_FRAME_MS);

    function finish() {
      const tag = stream.thinking_tag;
      if (tag) text = text.replace(new RegExp(`^\\s*<${tag}>[^]*?(?:</${tag}>\\s*|$)`), "");
      if (!text.trim()) return turn.end("unreadable");
      const given = id || pick(sent, request.message_id);
      // Sites count in each chat, so with no chat a number would be taken for a repeat of any chat's answer.
      const assistant_message_id = given && (turn.conversationId || /\D/.test(given)) ? given : crypto.randomUUID();
      turn.finish({ assistant_message_id, raw_text: text, model: model || null }, turn.conversationId);
    }

    /** @param {Defined.Rule} rule @param {Defined.Frame} frame */
    function follow(rule, frame) {
      if (rule.rejected && isReason(rule.end)) return turn.end(rule.end, 200);
      noteAccount(pick(frame, rule.account_id));
      turn.identify(pick(frame, rule.conversation_id));
      model = pick(frame, rule.model) || model;
      const named = pick(frame, rule.message_id);
      if (named && named !== (id ||= named)) return turn.end("ambiguous");

      const [whole, more] = [pick(frame, rule.replace), pick(frame, rule.append)];
      if (more || (whole ?? text) !== text) finalAtClose = false;
      text = (whole ?? text) + (more ?? "");
      understood ||= Boolean(rule.when) || (whole ?? more ?? named) !== null;
      if (text.length > MAX_SIZE) turn.end("unreadable");
      else if (rule.end === "final") finish();
      else if (rule.end === "final_at_close") finalAtClose = true;
      else if (rule.end === "not_yet") finalAtClose = false;
      else if (rule.end === "close") close("closed", false);
      else if (rule.end) turn.end(rule.end);
    }

    /** @param {Defined.Frame} frame @returns Whether a rule ended the turn, if only as `cut`. */
    function apply(frame) {
      const rules = stream.rules.filter(({ when }) => matches(frame, when));
      // Text that no rule expects may be a damaged piece of the answer.
      if (frame.is_text && frame.data !== "[DONE]" && !rules.some(({ when }) => when)) turn.end("unreadable");
      for (const rule of rules) {
        if (turn.over) break;
        follow(rule, frame);
        if (rule.end === "cut" || rule.end === "close") return true;
      }
      return turn.over;
    }

    /** @param {Observe.Ending} how @param {boolean} empty */
    function close(how, empty) {
      if (ended || turn.over) return;
      if (how === "closed" && finalAtClose) finish();
      else if (how === "aborted") turn.end("stopped");
      else turn.end(how !== "garbled" && (how === "failed" || empty || understood) ? "cut" : "unreadable");
    }

    return {
      close,

      /** @param {Defined.Frame} frame */
      take(frame) {
        if (ended || turn.over) return;
        try {
          const frames = decode(patched(frame));
          // What a decoder leaves out, such as a heartbeat, does not show that the site has taken the turn.
          if (frames.length === 0) return;
          ended = frames.some(apply);
        } catch {
          turn.end("unreadable");
        }
        if (understood) turn.cancelEnd("unreadable");
        turn.accept();
      },

      /** The response has ended inside a frame, which may have held more of the answer. */
      tear: () => void (finalAtClose = false),
    };
  }

  exports.decoders = decoders;
  exports.answers = { noteAccount, reader };
});
