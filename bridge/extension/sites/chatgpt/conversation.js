// ChatGPT's turn requests, and how a resume or a socket topic finds the turn that it continues.
"use strict";
conductorScript(({ routes, values, turns, responses, chatgptMessages, chatgptStream }, exports) => {
  const { parseJson, list, name, remember, utf8 } = values;

  /** How long a handed-off turn waits for its socket topic, whose first item comes before the model starts thinking. */
  const HANDOFF_MS = 120_000;
  const REMEMBERED = 16;

  /**
   * @typedef {object} Flight A turn under way, with the state that lets another connection continue it.
   * @property {Observe.Turn} turn
   * @property {boolean} asked
   * @property {Observe.ChatgptDecoder} decoder
   * @property {string[] | null} topicIds Set while the site has handed the turn off to these socket topics.
   * @property {number} connections How many have been opened; only the newest may end the turn.
   */
  /** @type {Map<Observe.Turn, Flight>} */
  const flights = new Map();

  /** @param {Observe.Turn} turn @param {boolean} asked */
  function launch(turn, asked) {
    /** @type {Flight} */
    const flight = {
      turn,
      asked,
      topicIds: null,
      connections: 0,
      decoder: chatgptStream.decoder(turn, (topicIds) => {
        flight.topicIds = topicIds;
        turn.endLater("unreadable", HANDOFF_MS);
      }),
    };
    return remember(flights, turn, flight, REMEMBERED);
  }

  /** @param {string | null} conversationId */
  function latest(conversationId) {
    const all = [...flights.values()].reverse();
    const own = all.find(({ turn }) => conversationId === null || turn.conversationId === conversationId);
    // A new chat's stream can be lost before it has named the conversation.
    return own ?? all.find(({ turn }) => turn.conversationId === null && !turn.over);
  }

  /** @param {Flight} flight */
  function read(flight) {
    const { turn, decoder } = flight;
    const connection = ++flight.connections;
    flight.topicIds = null;
    return responses.stream(turn, decoder.connect(), (reason) => {
      if (flight.topicIds || connection !== flight.connections) return;
      if (reason === "cut") turn.endLater(reason);
      else turn.end(reason);
    });
  }

  /** @param {Observe.Request} request */
  function send({ body }) {
    const sent = parseJson(utf8(body));
    const conversationId = name(sent?.conversation_id);
    if (sent?.action === "continue") {
      // Its text may start inside a code block, so neither this stream nor one that continues it is reported.
      const muted = turns.unasked(conversationId, "sse");
      muted.end("max_tokens");
      return read(launch(muted, false));
    }
    const written = list(sent?.messages).filter((message) => (message?.author?.role ?? "user") === "user");
    const text = written.map(chatgptMessages.textOf).join("\n");
    const prompt = { conversationId, parentId: name(sent?.parent_message_id), text };
    const kind = sent?.action === "variant" ? "regenerate" : turns.relate(prompt) === "send" ? "send" : "edit";
    return read(launch(turns.begin(kind, prompt, "sse"), true));
  }

  /** @param {Observe.Request} request @returns {Observe.Exchange} */
  function resume({ body }) {
    const conversationId = name(parseJson(utf8(body))?.conversation_id);
    const known = latest(conversationId);
    const flight = known && !known.turn.answered ? known : launch(turns.unasked(conversationId, "resume"), false);
    /** @type {Observe.Exchange | undefined} */
    let exchange;
    // A resume that fails changes nothing: the page may try again, or use its socket.
    return {
      head({ ok }) {
        if (!ok) return;
        flight.turn.transport = "resume";
        flight.turn.cancelEnd("cut", "unreadable");
        exchange = read(flight);
      },
      text: (chunk) => exchange?.text?.(chunk),
      end: (how) => exchange?.end(how),
    };
  }

  /**
   * The checks that the page makes before it sends a turn. When one is refused, no turn request follows.
   * @param {Observe.Request} request
   */
  function prepare({ body }) {
    const conversation_id = name(parseJson(utf8(body))?.conversation_id);
    return responses.whole((head, said) => {
      const reason = responses.refusal(head, said);
      if (head.ok || reason === "error") return;
      const { status } = head;
      turns.emit({ event: "ended", turn_id: null, conversation_id, reason, transport: "sse", status, rejected: true });
    });
  }

  routes.push(
    { method: "POST", path: /^\/backend-(?:api|anon)\/(?:f\/)?conversation$/, reads: "stream", open: send },
    { method: "POST", path: /^\/backend-(?:api|anon)\/(?:f\/)?conversation\/resume$/, reads: "stream", open: resume },
    {
      method: "POST",
      path: /^\/backend-(?:api|anon)\/(?:(?:f\/)?conversation\/prepare|sentinel\/chat-requirements(?:\/\w+)?)$/,
      reads: "document",
      open: prepare,
    },
  );

  exports.chatgptConversation = {
    /**
     * The turn that a socket topic carries; null when its answer must not be reported.
     * @param {string} topicId @param {string | null} conversationId
     */
    turnOfTopic(topicId, conversationId) {
      const named = [...flights.values()].find(({ topicIds }) => topicIds?.includes(topicId));
      if (named) return named.turn.over ? null : named;
      // With no handoff, the page turns to its socket when it has lost the response.
      const flight = conversationId ? latest(conversationId) : undefined;
      if (!flight || flight.turn.answered || flight.topicIds?.length) {
        return { turn: turns.unasked(conversationId, "websocket"), asked: false };
      }
      flight.topicIds = [topicId];
      return flight.turn.over ? null : flight;
    },

    handedOff: () => [...flights.values()].filter(({ topicIds }) => topicIds).map(({ turn }) => turn),
  };
});
