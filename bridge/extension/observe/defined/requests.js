// Turns a definition's `reading` into routes: the requests that begin a turn, stop one, name the account or load a chat.
"use strict";
conductorScript(({ values, turns, responses, picks, framings, answers, histories, presses }, exports) => {
  const { parseJson, remember, utf8 } = values;
  const { matches, pick } = picks;
  const KEPT = 64;

  /** @type {Map<Observe.Turn, true>} The latest turns, oldest first. */
  const begun = new Map();
  /** @type {string | null} A prompt that a request has carried ahead of its turn. */
  let announced = null;
  const openTurns = () => [...begun.keys()].filter(({ over }) => !over);
  /** @param {string | null} id */
  const openTurnIn = (id) => openTurns().findLast(({ conversationId }) => id && conversationId === id);

  /** @param {string | null} conversationId Null when it is not known which chat was stopped. */
  function stop(conversationId) {
    for (const turn of openTurns()) {
      if (!conversationId || (turn.conversationId ?? conversationId) === conversationId) turn.end("stopped");
    }
  }

  /** @param {URL} url @param {string} path @param {Observe.Json} body @returns {Defined.Sent} */
  function sentTo(url, path, body) {
    const groups = new RegExp(path).exec(url.pathname)?.slice(1) ?? [];
    return { body, query: Object.fromEntries(url.searchParams), groups, page: location.pathname.split("/").slice(1) };
  }

  /** @param {Defined.Stream} stream @param {Defined.TurnRequest} request @param {Defined.Sent} sent */
  function begin(stream, request, sent) {
    answers.noteAccount(pick(sent, request.account_id));
    const conversationId = pick(sent, request.conversation_id) || null;
    const prompt = {
      conversationId,
      parentId: pick(sent, request.parent_id) || null,
      text: pick(sent, request.prompt) ?? announced ?? "",
    };
    // A request with no prompt of its own is a regenerate on some sites, unless its prompt has gone ahead.
    const named = announced && request.kind === "regenerate" ? "send" : (request.kind ?? "send");
    const kind = /** @type {Exclude<typeof named, "prompt">} */ (named);
    announced = null;
    const turn =
      kind === "resume" || kind === "reconnect"
        ? (openTurnIn(conversationId) ?? turns.unasked(conversationId, stream.transport))
        : turns.begin(kind === "send" && turns.relate(prompt) !== "send" ? "edit" : kind, prompt, stream.transport);
    remember(begun, turn, true, KEPT);
    return { turn, answer: answers.reader(stream, request, sent, turn) };
  }

  /** @param {Defined.Stream} stream @param {ReturnType<typeof begin>} begun @returns {Observe.Exchange} */
  function response(stream, { turn, answer }) {
    const framing = framings.overHttp[stream.framing](answer.take);
    /** @type {Observe.Exchange | undefined} */
    let refusal;
    let empty = true;
    /** @param {Observe.Bytes} chunk */
    function bytes(chunk) {
      empty &&= chunk.length === 0;
      return refusal ? refusal.text?.(utf8(chunk)) : framing.bytes?.(chunk);
    }
    return {
      head(head) {
        if (!head.ok) refusal = responses.refused(turn, head);
        else if (!stream.rules.some(({ rejected }) => rejected)) turn.accept();
      },
      text(chunk) {
        empty &&= chunk === "";
        (refusal ?? framing).text?.(chunk);
      },
      bytes: framing.bytes && bytes,
      end(how) {
        if (refusal) return refusal.end(how);
        if (how !== "garbled" && framing.close() === "torn") answer.tear();
        answer.close(how, empty);
      },
    };
  }

  /** @param {Defined.Request} request @param {Observe.Request} made @returns {Defined.Sent | null} */
  function fitting({ method = "POST", path, where }, made) {
    if (!path || method !== made.method || !new RegExp(path).test(made.url.pathname)) return null;
    const sent = sentTo(made.url, path, framings.inRequest(made.body));
    return matches(sent, where) ? sent : null;
  }

  /** @param {Defined.Reading} reading @returns {Observe.Route[]} */
  function routesOf({ streams = [], stop: stopping, accounts = [], histories: loads = [] }) {
    /** Several requests may share a path, and differ in their bodies. @param {Observe.Request} made */
    function openTurn(made) {
      for (const stream of streams) {
        for (const request of stream.requests) {
          const sent = fitting(request, made);
          if (!sent) continue;
          if (request.kind === "reconnect" && !openTurnIn(pick(sent, request.conversation_id))) return;
          const kind = request.after_press ? presses.claim(pick(sent, request.prompt) ?? "") : request.kind;
          if (kind === null) continue;
          if (kind !== "prompt") return response(stream, begin(stream, { ...request, kind }, sent));
          announced = pick(sent, request.prompt);
          return;
        }
      }
    }
    /** @type {(request: Defined.Request, route: Omit<Observe.Route, "path">) => Observe.Route[]} */
    const routeFor = ({ method = "POST", path }, route) => (path ? [{ method, path: new RegExp(path), ...route }] : []);
    return [
      ...(stopping?.requests ?? []).flatMap((request) =>
        routeFor(request, {
          reads: "document",
          alongside: true,
          open(made) {
            const sent = fitting(request, made);
            if (sent) stop(pick(sent, request.conversation_id));
          },
        }),
      ),
      ...accounts.flatMap(({ method = "GET", path, account_id }) =>
        routeFor(
          { method, path },
          {
            reads: "document",
            alongside: true,
            open: ({ url, body }) =>
              responses.whole(({ ok }, text) => {
                const found = { ...sentTo(url, path, framings.inRequest(body)), response: parseJson(text) };
                if (ok) answers.noteAccount(pick(found, account_id));
              }),
          },
        ),
      ),
      ...loads.flatMap((history) =>
        routeFor(
          { method: history.method ?? "GET", path: history.path },
          {
            reads: "document",
            open: ({ url, body }) => histories.open(history, sentTo(url, history.path, framings.inRequest(body))),
          },
        ),
      ),
      ...streams.flatMap(({ requests }) => requests.flatMap((one) => routeFor(one, { reads: "stream", open: openTurn }))),
    ];
  }

  /**
   * A socket outlives its turns, and may carry several chats at once.
   * @param {Defined.Stream} stream @param {NonNullable<Defined.Stream["socket"]>} socket
   * @param {Defined.Request[]} stops @param {URL} url
   * @returns {Observe.SocketListener}
   */
  function listener(stream, { path, channel, account_id }, stops, url) {
    /** @type {Map<string | null, ReturnType<typeof begin>>} */
    const latest = new Map();
    return {
      opened: () => answers.noteAccount(pick(sentTo(url, path, null), account_id)),
      sent(message) {
        for (const frame of framings.inMessage(message)) {
          const [sent, key] = [sentTo(url, path, frame.data), pick(frame.data, channel)];
          const stopping = stops.find((request) => !request.path && matches(sent, request.where));
          if (stopping) stop(pick(sent, stopping.conversation_id));
          const request = !stopping && stream.requests.find(({ where }) => matches(sent, where));
          if (!request) continue;
          if (request.kind === "prompt") {
            announced = pick(sent, request.prompt);
            continue;
          }
          latest.get(key)?.answer.close("aborted", false);
          remember(latest, key, begin(stream, request, sent), KEPT);
        }
      },
      message(message) {
        for (const frame of framings.inMessage(message)) {
          const key = frame.is_text ? null : pick(frame.data, channel);
          // What names no channel, such as an error or text that is not JSON, could be about any answer.
          const takers = key ? [latest.get(key)] : [...latest.values()];
          for (const taker of takers) taker?.answer.take(frame);
        }
      },
      closed: () => latest.forEach(({ answer }) => answer.close("failed", false)),
    };
  }

  /** @param {Defined.Reading} reading @returns {Observe.SocketRoute[]} */
  function socketRoutesOf({ streams = [], stop: stopping }) {
    return streams.flatMap((stream) => {
      const { socket } = stream;
      if (!socket) return [];
      return { path: new RegExp(socket.path), open: (url) => listener(stream, socket, stopping?.requests ?? [], url) };
    });
  }

  exports.definedRequests = { routesOf, socketRoutesOf, stop };
});
