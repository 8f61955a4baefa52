// Claude's timeline: `PerformAction` sends a turn, and `StreamTimeline`, which is open all along, brings every reply.
"use strict";
conductorScript(({ routes, values, turns, responses, protobuf, connectFrames, claudeTimeline }) => {
  const { name, remember, utf8 } = values;

  const TRANSPORT = "timeline";
  const [IDLE, RUNNING, FAILED] = [1, 2, 5];
  /** Update, append, error, usage limit, acknowledgement, heartbeat and version. */
  const EVENT_FIELDS = [1, 2, 3, 4, 5, 6, 10];
  const REMEMBERED = 64;

  /**
   * @typedef {object} Awaited An assistant message that this page asked for or saw unfinished. No other is reported.
   * @property {Observe.Turn} turn
   * @property {boolean} seen The stream has shown it.
   * @property {boolean} damaged A frame was lost since then, so its text cannot be trusted.
   */
  /** @type {Map<string, Awaited>} */
  const awaited = new Map();

  /** @param {string} id @param {Observe.Turn} turn */
  const expect = (id, turn) => remember(awaited, id, { turn, seen: false, damaged: false }, REMEMBERED);

  /** @param {Observe.Proto} send @param {string | null} conversationId */
  function begin(send, conversationId) {
    // The parent's field number is not relied on: it is the one other field that names a message which is known.
    const others = send.fields().filter((field) => field > 3);
    const parent = others.map((field) => claudeTimeline.message(send.string(field))).find(Boolean);
    const prompt = { conversationId, parentId: parent?.id ?? null, text: send.string(3) };
    const retried =
      !prompt.text && (!send.string(1) || parent?.role === "user" || claudeTimeline.message(send.string(1)));
    const kind = retried ? "regenerate" : turns.relate(prompt) === "send" ? "send" : "edit";
    return expect(send.string(2), turns.begin(kind, prompt, TRANSPORT)).turn;
  }

  /** @param {Observe.Request} request */
  function act({ body }) {
    const action = protobuf.decode(body);
    const conversationId = name(action?.string(1, 2));
    if (action?.has(3)) {
      for (const { turn } of awaited.values()) if (turn.conversationId === conversationId) turn.end("stopped");
    }
    const send = action?.message(2);
    if (!send) return undefined;
    // The page repeats a request that failed, with the same ids.
    const earlier = awaited.get(send.string(2))?.turn;
    const turn = earlier && !earlier.over ? earlier : begin(send, conversationId);
    let answered = false;
    const exchange = responses.stream(turn, { text() {}, close: () => "cut" }, () => answered || turn.endLater("cut"));
    return {
      ...exchange,
      /** @param {Observe.Head} head */
      head(head) {
        answered = true;
        exchange.head?.(head);
      },
    };
  }

  /** @param {Observe.TimelineMessage} message @param {boolean} replaced */
  function follow(message, replaced) {
    if (message.role !== "assistant") return;
    let entry = awaited.get(message.id);
    if (!message.complete) entry ??= expect(message.id, turns.unasked(message.conversationId, TRANSPORT));
    if (!entry) return;
    entry.seen = true;
    entry.damaged &&= !replaced;
    entry.turn.identify(message.conversationId);
    entry.turn.accept();
    entry.turn.cancelEnd("unreadable", "error");
    if (!message.complete) return;
    awaited.delete(message.id);
    const outcome = claudeTimeline.outcome(message);
    if (typeof outcome === "string") entry.turn.end(outcome);
    else if (entry.damaged) entry.turn.end("unreadable");
    else entry.turn.finish(outcome);
  }

  /** @param {Observe.Request} request @returns {Observe.Exchange} */
  function stream({ body }) {
    const requested = utf8(body);
    /** @type {string | null} */
    let conversationId = null;
    let ok = false;

    // Until an update names the stream's conversation, its request does, if it names any.
    const concerned = () =>
      [...awaited.values()].filter(({ turn }) => {
        if (conversationId) return turn.conversationId === conversationId;
        return !/[0-9a-f]{8}-[0-9a-f]{4}-/.test(requested) || requested.includes(turn.conversationId ?? "");
      });

    /** @param {Observe.Proto} update */
    function apply(update) {
      const { conversationId: named, status, changed } = claudeTimeline.update(update);
      const snapshot = update.number(1) === 1;
      conversationId = named ?? conversationId;
      if (changed.length > 0) for (const { turn } of concerned()) turn.cancelEnd("unreadable");
      for (const message of changed) follow(message, snapshot);
      if (snapshot && conversationId) {
        turns.reportHistory(conversationId, claudeTimeline.pastTurns(changed, update.string(2, 7)), true);
      }
      claudeTimeline.release(changed.filter(({ complete }) => complete));
      for (const { turn, seen } of concerned()) {
        if (status === RUNNING) turn.cancelEnd("unreadable", "error");
        if (status === FAILED) turn.endLater("error");
        if (status === IDLE && seen) turn.endLater("unreadable");
      }
    }

    /** @param {Observe.Proto} error */
    function fail(error) {
      for (const { turn } of concerned()) {
        if (error.has(5)) turn.end("usage_limit");
        else if (error.number(4)) turn.endLater("error");
        else turn.end("error");
      }
    }

    /** @param {boolean} lost Whether it may have held text, unlike a well-formed event of a new kind. */
    function noteUnknown(lost) {
      for (const entry of concerned()) {
        entry.damaged ||= lost;
        if (!entry.seen) entry.turn.endLater("unreadable");
      }
    }

    /** @param {Observe.Bytes | null} payload */
    function take(payload) {
      for (const { turn } of concerned()) turn.cancelEnd("cut");
      const root = payload && protobuf.decode(payload);
      const event = root?.message(1);
      if (!event) return noteUnknown(!root || root.has(1));
      const [update] = event.messages(1);
      const [append] = event.messages(2);
      const [error] = event.messages(3);
      if (update) apply(update);
      else if (append) {
        claudeTimeline.append(append);
        for (const { turn } of concerned()) turn.cancelEnd("error");
      } else if (error) fail(error);
      else if (event.fields().some((field) => !EVENT_FIELDS.includes(field))) noteUnknown(false);
    }

    const read = connectFrames.reader((payload) => {
      try {
        take(payload);
      } catch {
        noteUnknown(true);
      }
    });
    turns.reportLoading(null, false);
    return {
      head(head) {
        ok = head.ok;
        if (ok) turns.reportLoading(null, true);
        const reason = responses.refusal(head, "");
        for (const { turn } of concerned()) {
          if (ok) turn.cancelEnd("cut");
          else if (reason === "login" || reason === "challenge") turn.end(reason, head.status);
        }
      },
      bytes: (chunk) => (ok ? read(chunk) : undefined),
      // The server closes the stream every so often and the page reopens it, in the middle of a turn too.
      end(how) {
        for (const { turn } of concerned()) {
          if (how === "garbled") turn.end("unreadable");
          else turn.endLater("cut");
        }
      },
    };
  }

  routes.push(
    { method: "POST", path: /\.ConversationService\/PerformAction$/, reads: "document", open: act },
    { method: "POST", path: /\.ConversationService\/StreamTimeline$/, reads: "stream", open: stream },
  );
});
