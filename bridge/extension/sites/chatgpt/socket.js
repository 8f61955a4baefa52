// ChatGPT's WebSocket, on which a turn's event stream arrives in items that may be repeated, late or missing.
"use strict";
conductorScript(({ sockets, values, chatgptStream, chatgptConversation }) => {
  const { MAX_SIZE, parseJson, list, name, remember } = values;

  const PAYLOAD_TYPE = "conversation-turn-stream";
  const [OPEN_TOPICS, CLOSED_TOPICS] = [16, 1024];

  /**
   * @typedef {{id: string, parentId: string | null, time: number, sequence: number, text: string}} Item
   * @typedef {object} Topic
   * @property {Observe.Turn} turn
   * @property {boolean} reportable False while all that came is the catch-up of a turn that this page did not send.
   * @property {Map<string, Item>} items
   * @property {Item[]} fresh The items that the decoder has yet to see.
   * @property {{decoder: Observe.ChatgptDecoder, reader: Observe.Reader, last?: Item} | null} decoding
   * @property {number} size
   * @property {boolean} done
   */
  /** @type {Map<string, Topic>} */
  const open = new Map();
  /** @type {Map<string, true>} */
  const closed = new Map();
  let connected = 0;

  /** @param {Item} a @param {Item} b */
  const byOffset = (a, b) => a.time - b.time || a.sequence - b.sequence || 0;

  /** @param {string} topicId @param {string | null} conversationId */
  function topicFor(topicId, conversationId) {
    if (open.has(topicId) || closed.has(topicId)) return open.get(topicId);
    const owner = chatgptConversation.turnOfTopic(topicId, conversationId);
    if (!owner) return undefined;
    const { turn, asked } = owner;
    turn.transport = "websocket";
    const topic = { turn, reportable: asked, items: new Map(), fresh: [], decoding: null, size: 0, done: false };
    return remember(open, topicId, topic, OPEN_TOPICS);
  }

  /** @param {Observe.Json} envelope @param {boolean} live */
  function receive(envelope, live) {
    const topicId = name(envelope?.topic_id);
    if (!topicId || envelope.payload?.type !== PAYLOAD_TYPE) return;
    const payload = envelope.payload.payload ?? {};
    const topic = topicFor(topicId, name(payload.conversation_id));
    if (!topic) return;
    topic.reportable ||= live;
    topic.turn.cancelEnd("cut", "unreadable");
    topic.done ||= payload.type === "done";
    if (payload.type === "error") topic.turn.end("error");

    const id = name(payload.stream_item_id) ?? name(envelope.offset) ?? `#${topic.items.size}`;
    if (typeof payload.encoded_item !== "string" || topic.items.has(id)) return;
    const [time = NaN, sequence = NaN] = String(envelope.offset).split("-").map(Number);
    const item = { id, parentId: name(payload.parent_stream_item_id), time, sequence, text: payload.encoded_item };
    topic.items.set(id, item);
    topic.fresh.push(item);
    topic.size += item.text.length;
    if (topic.size > MAX_SIZE) topic.turn.end("unreadable");
  }

  /**
   * Decodes the fresh items, or every item again if one of them belongs earlier.
   * @param {Topic} topic
   */
  function decode(topic) {
    let items = topic.fresh.splice(0).sort(byOffset);
    const last = topic.decoding?.last;
    if (!topic.decoding || (last && items[0] && byOffset(items[0], last) < 0)) {
      const decoder = chatgptStream.decoder(topic.turn);
      topic.decoding = { decoder, reader: decoder.connect() };
      items = [...topic.items.values()].sort(byOffset);
    }
    for (const item of items) {
      topic.decoding.reader.text(item.text);
      topic.decoding.last = item;
    }
    return topic.decoding;
  }

  /**
   * The item that opens the stream may follow one that came over HTTP.
   * @param {Topic} topic
   */
  function hasGap({ items }) {
    return [...items.values()].some(
      ({ parentId, text }) => parentId && !items.has(parentId) && !text.startsWith("event: delta_encoding"),
    );
  }

  /** @param {Topic} topic @returns {boolean} Whether nothing more is wanted from it. */
  function advance(topic) {
    if (topic.turn.over) return true;
    const { decoder } = decode(topic);
    if (!decoder.ended && !topic.done) return false;
    if (hasGap(topic)) {
      // A catch-up may still fill it.
      topic.turn.endLater("cut");
      return false;
    }
    if (topic.reportable) decoder.conclude();
    return true;
  }

  sockets.push({
    opened() {
      connected += 1;
      for (const turn of chatgptConversation.handedOff()) turn.cancelEnd("cut");
    },

    message(text) {
      if (!text.includes(PAYLOAD_TYPE)) return;
      for (const envelope of [parseJson(text)].flat()) {
        for (const missed of list(envelope?.reply?.catchups)) receive(missed, false);
        receive(envelope, true);
      }
      for (const [topicId, topic] of open) {
        if (!advance(topic)) continue;
        open.delete(topicId);
        remember(closed, topicId, true, CLOSED_TOPICS);
      }
    },

    closed() {
      connected -= 1;
      if (connected === 0) for (const turn of chatgptConversation.handedOff()) turn.endLater("cut");
    },
  });
});
