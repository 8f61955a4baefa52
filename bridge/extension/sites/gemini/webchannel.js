// Gemini's WebChannel: a session of POSTs that carry the prompt, and GETs that bring the reply as base64 protobuf.
// Its URLs hold credentials, so only the session's id is kept of them.
"use strict";
conductorScript(({ routes, values, bodies, turns, responses, protobuf, geminiResponse, geminiPrompts }) => {
  const { MAX_SIZE, parseJson, list, remember, utf8 } = values;

  const TRANSPORT = "webchannel";
  const REMEMBERED = 16;
  /** Acknowledgements are a few bytes. A longer payload with no response in it is something unknown. */
  const ACKNOWLEDGEMENT_SIZE = 16;

  /**
   * @typedef {object} Session
   * @property {Observe.GeminiProgress} progress Of the latest turn.
   * @property {Map<string, Observe.GeminiProgress>} owners Each candidate's turn, since a reopened GET repeats items.
   * @property {string[]} ids The conversation and response ids that the page has sent since its last prompt.
   * @property {string | null} prompt The payload that began the turn.
   * @property {number} downlinks How many GETs have been opened; only the newest may end the turn.
   */
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** @returns {Session} */
  function newSession() {
    const progress = geminiResponse.progress(turns.unasked(null, TRANSPORT));
    return { progress, owners: new Map(), ids: [], prompt: null, downlinks: 0 };
  }

  /**
   * Batches are a length in UTF-16 units, a newline and that much JSON.
   * @param {(payload: unknown) => void} onPayload
   */
  function batches(onPayload) {
    let pending = "";
    let needed = 0;
    return (/** @type {string} */ chunk) => {
      pending += chunk;
      while (pending.length >= needed) {
        const [header = "", digits, newline] = /^\s*(\d*)(\n?)/.exec(pending) ?? [];
        if (!newline && header.length === pending.length && header.length < 32) return;
        needed = header.length + Number(digits);
        if (!newline || needed > MAX_SIZE) throw new SyntaxError("not a WebChannel batch");
        if (pending.length < needed) return;
        const batch = parseJson(pending.slice(header.length, needed));
        [pending, needed] = [pending.slice(needed), 0];
        if (!Array.isArray(batch)) throw new SyntaxError("not a WebChannel batch");
        for (const item of batch) onPayload(list(item?.[1])[0]);
      }
    };
  }

  /** @param {Session} session @param {Observe.Reason} reason */
  const explain = ({ progress }, reason) => (progress.unreadable ? "unreadable" : reason);

  /** @param {Session} session @param {unknown} payload */
  function receive(session, payload) {
    if (payload === "noop" || payload === "stop" || payload === "close") return;
    const bytes = typeof payload === "string" ? bodies.fromBase64(payload) : null;
    const root = bytes && protobuf.decode(bytes);
    const message = root?.message(2, 7, 1, 4, 4);
    if (message) {
      const response = geminiResponse.fromProto(message);
      const { candidateId } = response;
      if (candidateId && !session.owners.has(candidateId)) {
        remember(session.owners, candidateId, session.progress, REMEMBERED);
      }
      (session.owners.get(candidateId ?? "") ?? session.progress).take(response);
    } else if (root?.has(4)) {
      session.progress.turn.end(explain(session, "stopped"));
    } else if (!root || bytes.length > ACKNOWLEDGEMENT_SIZE) {
      session.progress.noteUnknown();
    }
  }

  /** @param {Session} session @returns {Observe.Exchange} */
  function downlink(session) {
    const number = ++session.downlinks;
    const read = batches((payload) => receive(session, payload));
    let ok = false;
    session.progress.turn.cancelEnd("cut", "stopped", "unreadable");
    return {
      head(head) {
        ok = head.ok;
        const reason = responses.refusal(head, "");
        if (!ok && reason !== "error") session.progress.turn.end(reason, head.status);
      },
      text: (chunk) => ok && read(chunk),
      // The page drops and reopens this request as a matter of course, so no end of it ends the turn at once.
      end(how) {
        if (how === "garbled") session.progress.noteUnknown();
        if (number !== session.downlinks) return;
        const reason = how === "aborted" ? "stopped" : "cut";
        session.progress.turn.endLater(how === "failed" ? reason : explain(session, reason));
      },
    };
  }

  /**
   * An id is a protobuf field of its own, so the byte before it is its length.
   * @param {string} raw
   */
  function idsIn(raw) {
    return [...raw.matchAll(/([\x03-\x42])(?=([cr]_[0-9a-f]+))/g)].flatMap(([, size = "", rest = ""]) =>
      rest.length >= size.charCodeAt(0) ? rest.slice(0, size.charCodeAt(0)) : [],
    );
  }

  /**
   * Returns the turn that this payload begins, or that it repeats.
   * @param {Session} session
   * @param {string} payload
   */
  function submit(session, payload) {
    const bytes = bodies.fromBase64(payload);
    if (!bytes) return null;
    const root = protobuf.decode(bytes);
    const raw = utf8(bytes);
    const asked = root?.message(2, 9) ?? root?.message(1, 8, 5, 1, 1);
    // If the site has moved the prompt to another field, Conductor's own turn is still found by its marker.
    const text = asked?.string(1) ?? (turns.markersIn(raw).length > 0 ? raw : null);
    if (payload === session.prompt && !session.progress.turn.over) return session.progress.turn;

    session.ids = [...session.ids, ...idsIn(raw.replace(asked?.string(1) ?? "", ""))].slice(0, REMEMBERED);
    if (text === null) return null;
    session.progress.turn.end("stopped");
    session.prompt = payload;
    session.progress = geminiResponse.progress(geminiPrompts.begin(text, session.ids.splice(0), TRANSPORT));
    return session.progress.turn;
  }

  /** @param {Session} session @param {Observe.Bytes} body @returns {Observe.Exchange} */
  function uplink(session, body) {
    const payloads = [...new URLSearchParams(utf8(body))].filter(([key]) => /^req\d+___data__$/.test(key));
    const turn = payloads.flatMap(([, payload]) => submit(session, payload) ?? []).at(-1);
    let answered = false;
    const exchange = responses.whole((head, said) => {
      answered = true;
      const sessionId = /\[\s*"c"\s*,\s*"([^"]+)"/.exec(said)?.[1];
      if (sessionId) remember(sessions, sessionId, session, REMEMBERED);
      if (!head.ok) return turn?.end(responses.refusal(head, head.status === 403 ? "" : said), head.status);
      turn?.cancelEnd("cut");
      turn?.accept();
    });
    return {
      ...exchange,
      end(how) {
        exchange.end(how);
        if (!answered) turn?.endLater("cut");
      },
    };
  }

  /** @param {Observe.Request} request */
  function open({ url, method, body }) {
    const sessionId = url.searchParams.get("SID");
    const session = sessions.get(sessionId ?? "") ?? newSession();
    if (sessionId) remember(sessions, sessionId, session, REMEMBERED);
    if (url.searchParams.get("TYPE") === "terminate") return session.progress.turn.end(explain(session, "stopped"));
    return method === "GET" ? downlink(session) : uplink(session, body);
  }

  routes.push({
    path: /\/(?:v\d\w*\/processSession|[\w.]+\.GeminiWebService\/ProcessSession)$/,
    reads: "stream",
    open,
  });
});
