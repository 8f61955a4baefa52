// A Grok chat as the socket replays it. No source says how a stopped answer looks here, or whether a long chat comes
// whole, so it gives no answer, and never proves that a marker is absent.
"use strict";
conductorScript(({ sockets, values, turns, framings }) => {
  const { list, name, remember } = values;
  const KEPT = 16;

  /** @type {Map<string, {past: Observe.PastTurn[], lastId: string | null}>} The chats that are being loaded. */
  const loading = new Map();

  /** @param {Observe.Json} data */
  function ask(data) {
    const id = data?.event?.type === "session.create" && name(data.event.session?.x_grok?.conversation_id);
    if (!id) return;
    remember(loading, id, { past: [], lastId: null }, KEPT);
    turns.reportLoading(id, false);
  }

  /** @param {Observe.Json} data */
  function take(data) {
    const chat = loading.get(data?.session_id);
    if (!chat) return;
    const { type, item } = data.event ?? {};
    if (type === "conversation.history.item") {
      const parts = list(item?.x_grok?.input_chunks).map((chunk) => name(chunk?.text?.text) ?? "");
      if (item?.role === "user") chat.past.push({ parentId: chat.lastId, text: parts.join(""), answer: null });
      chat.lastId = name(item?.id);
    } else if (type === "conversation.history.done") {
      loading.delete(data.session_id);
      turns.reportLoading(data.session_id, true);
      turns.reportHistory(data.session_id, chat.past, false);
    }
  }

  sockets.push({
    opened() {},
    sent: (message) => framings.inMessage(message).forEach(({ data }) => ask(data)),
    message: (message) => loading.size > 0 && framings.inMessage(message).forEach(({ data }) => take(data)),
    closed() {},
  });
});
