// Writes each site's traffic, and sends one turn over each transport.
import { gzipSync } from "node:zlib";

export const MARKER = "[baa:0123abcd]";
export const TEXT = "Voilà 👋\n\n```baa\n@conductor::exec::echo '&amp; \\*'\n```\n";

export const sse = (...frames) =>
  frames.map((f) => `data: ${typeof f === "string" ? f : JSON.stringify(f)}\n\n`).join("");

export function varint(value) {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

/** A protobuf message from `{field: value}`, where a list repeats its field. */
export function proto(fields) {
  const parts = Object.entries(fields).flatMap(([field, values]) =>
    [values ?? []].flat().flatMap((value) => {
      if (typeof value === "number") return [Buffer.from([...varint(field * 8), ...varint(value)])];
      const bytes = typeof value === "string" ? Buffer.from(value) : proto(value);
      return [Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes];
    }),
  );
  return Buffer.concat(parts);
}

export const chatgpt = {
  URL: "/backend-api/f/conversation",
  END: { type: "message_stream_complete", conversation_id: "k1" },
  request: (text = "hi", more = {}) =>
    JSON.stringify({
      action: "next",
      messages: [{ id: "u1", author: { role: "user" }, content: { parts: [text] } }],
      parent_message_id: "root",
      ...more,
    }),
  message: (text, more = {}) => ({
    id: "a1",
    author: { role: "assistant" },
    recipient: "all",
    channel: "final",
    status: "finished_successfully",
    end_turn: true,
    content: { content_type: "text", parts: [text] },
    metadata: { model_slug: "gpt-6" },
    ...more,
  }),
  add: (c, message) => ({ c, p: "", o: "add", v: { message, conversation_id: "k1", error: null } }),
  start: (c, text, more) => chatgpt.add(c, chatgpt.message(text, { status: "in_progress", end_turn: null, ...more })),
  append: (v) => ({ p: "/message/content/parts/0", o: "append", v }),
  CLOSE: {
    p: "",
    o: "patch",
    v: [
      { p: "/message/status", o: "replace", v: "finished_successfully" },
      { p: "/message/end_turn", o: "replace", v: true },
    ],
  },
  frames: (text, id = "a1") => [
    '"v1"',
    chatgpt.start(0, text.slice(0, 2), { id }),
    chatgpt.append(text.slice(2, 4)),
    { v: text.slice(4) },
    chatgpt.CLOSE,
    chatgpt.END,
  ],
};

export const gemini = {
  STREAM: "/u/1/_/BardChatUi/data/assistant.lamda.BardFrontendService/StreamGenerate?rt=c",
  SSE: "https://geminiweb-pa.clients6.google.com/v1/conversations:streamGenerate?alt=sse",
  HISTORY: "/_/BardChatUi/data/batchexecute?rpcids=hNvQHb",
  channel: (query) => `https://geminiweb-pa.clients6.google.com/v1/processSession?%24httpHeaders=SECRET&${query}`,
  prompt: (text, ids = ["", "", ""]) => [[text, 0], ["en"], ids],
  form: (text, ids) =>
    new URLSearchParams({ "f.req": JSON.stringify([null, JSON.stringify(gemini.prompt(text, ids))]), at: "SECRET" }),
  upload: (fields) =>
    new URLSearchParams({ count: "1", req0___data__: proto(fields).toString("base64url") }).toString(),
  candidate: (text, state, id = "rc_3c") => [id, [text], { 9: [state], 38: [["SECRET thought"]] }],
  array: (text, { state = 2, final = state === 2, response = "r_2b", candidate } = {}) => [
    ...[null, ["c_1a", response], null, null, [gemini.candidate(text, state, candidate)], ["SECRET place"]],
    { 15: final, 21: ["SECRET"], 43: "3 Pro" },
  ],
  lines: (...envelopes) =>
    ")]}'\n\n" +
    envelopes
      .map((e) => JSON.stringify([e]))
      .map((line) => `${line.length + 2}\n${line}\n`)
      .join(""),
  envelope: (payload, call = null) => ["wrb.fr", call, JSON.stringify(payload)],
  batch(payload) {
    const json = JSON.stringify([[1, [typeof payload === "string" ? payload : proto(payload).toString("base64")]]]);
    return `${json.length}\n${json}`;
  },
  snapshot(text, { state = 2, response = "r_2b", candidate = "rc_3c" } = {}) {
    const candidates = { 1: candidate, 2: { 1: text }, 9: { 1: state }, 38: { 1: { 1: "SECRET thought" } } };
    const message = { 2: { 1: "c_1a", 2: response }, 5: candidates, 15: state - 1, 21: "SECRET", 43: "3 Pro" };
    return gemini.batch({ 2: { 7: { 1: { 1: state - 1, 4: { 4: message } } } } });
  },
  listen: (page) => page.xhr(gemini.channel("SID=s1&RID=rpc&TYPE=xmlhttp"), { method: "GET" }),
  async submit(page, fields, status) {
    await (
      await page.xhr(gemini.channel("SID=s1&RID=2"), { body: gemini.upload(fields), status })
    ).end("close", "7\n[1,2,7]");
  },
};

export const claude = {
  CHAT: "/api/organizations/o1/chat_conversations/k1",
  RPC: "/claudeai-rpc/anthropic.bard.api.v1alpha.ConversationService",
  START: { type: "message_start", message: { id: "chatcompl_1", uuid: "a1", model: "opus" } },
  block: (index, text) => [
    { type: "content_block_start", index, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index, delta: { type: "text_delta", text } },
    { type: "content_block_stop", index },
  ],
  stop: (stop_reason = "end_turn") => [{ type: "message_delta", delta: { stop_reason } }, { type: "message_stop" }],
  frame(event, flags = event[1] ? 1 : 0) {
    const payload = flags & 1 ? gzipSync(proto({ 1: event })) : proto({ 1: event });
    const header = Buffer.from([flags, 0, 0, 0, 0]);
    header.writeUInt32BE(payload.length, 1);
    return Buffer.concat([header, payload]);
  },
  update: (fields) => claude.frame({ 1: { 2: { 1: "k1", 6: { 2: "opus" } }, ...fields } }),
  /** The three objects that make a message with one block of text. */
  said: (id, text, message = {}) => ({
    3: { 1: id, 2: "k1", 3: 2, ...message },
    4: { 1: `g-${id}`, 2: id, 4: 1 },
    5: { 1: `b-${id}`, 2: `g-${id}`, 9: text, 10: { 1: 2 } },
  }),
  append: (text, id = "a1") => claude.frame({ 2: { 1: `b-${id}`, 2: text } }),
  settle: (reason = 1, id = "a1") => claude.update({ 3: { 1: id, 2: "k1", 3: 2, 6: 1, 7: reason } }),
  listen: (page) => page.fetch(`${claude.RPC}/StreamTimeline`),
  async act(page, action, status) {
    const body = proto({ 1: { 2: "k1" }, ...action });
    await (await page.fetch(`${claude.RPC}/PerformAction`, { body, status })).end("close");
  },
};

/** For each transport: `ask` sends a prompt and gives the connection of the reply, and `reply` is a whole one. */
export const grok = {
  frame: (event, session_id = "k1") => JSON.stringify({ session_id, event }),
  item: (text) => ({ role: "user", x_grok: { input_chunks: [{ text: { text } }] } }),
  created: (id = "a1", client_event_id = "e1") => ({
    type: "response.created",
    client_event_id,
    response: { id, status: "in_progress", x_grok: { model: "fast" } },
  }),
  chunk: (text, response_id = "a1", channel = "RESPONSE") => ({
    type: "response.chunk",
    response_id,
    chunk: { text: { text, channel: `CHANNEL_ASSISTANT_${channel}` } },
  }),
  done: (id = "a1", status = "completed") => ({ type: "response.done", response: { id, status } }),

  /** The page's socket. `say` and `ask` are the page's side of it, and `hear` is the site's. */
  connect(page) {
    const { socket, deliver, close } = page.socket("wss://grok.com/ws/mgw/?uid=u7&token=SECRET");
    const say = (event, session_id) => (socket.send(grok.frame(event, session_id)), page.settle());
    return {
      say,
      deliver,
      close,
      ask: (text, { session_id, ...fields } = {}) =>
        say({ type: "response.create", event_id: "e1", item: grok.item(text), ...fields }, session_id),
      async hear(...events) {
        for (const event of events) await deliver(grok.frame(event));
      },
    };
  },
};

export const kimi = {
  SERVICE: "/apiv2/kimi.gateway.chat.v1.ChatService",
  frame(value, flags = 0) {
    const payload = Buffer.from(JSON.stringify(value));
    const header = Buffer.from([flags, 0, 0, 0, 0]);
    header.writeUInt32BE(payload.length, 1);
    return Buffer.concat([header, payload]);
  },
  frames: (...events) => Buffer.concat(events.map((event) => kimi.frame(event))),
  message: (id, role, status) => ({
    op: "set",
    mask: "message",
    message: { id, role, status: `MESSAGE_STATUS_${status}` },
  }),
  status: (status, id = "a1") => ({ ...kimi.message(id, undefined, status), mask: "message.status" }),
  set: (content, id = "1") => ({ op: "set", mask: "block.text", block: { id, text: { content } } }),
  append: (content, id) => ({ ...kimi.set(content, id), op: "append", mask: "block.text.content" }),
  opening: () => [
    { op: "set", mask: "chat.lastRequest", chat: { id: "k1" } },
    kimi.message("s1", "system", "COMPLETED"),
    kimi.message("u1", "user", "COMPLETED"),
    kimi.message("a1", "assistant", "GENERATING"),
  ],
  ask(page, content, { status, chat_id, parent_id } = {}) {
    const body = { chat_id, message: { parent_id, blocks: [{ text: { content } }] }, options: { model: "k3" } };
    return page.fetch(`${kimi.SERVICE}/Chat`, { body: kimi.frame(body), status });
  },
};

export const perplexity = {
  URL: "/rest/sse/perplexity_ask",
  event(fields) {
    const ids = { backend_uuid: "a1", context_uuid: "x1", thread_url_slug: "k1", read_write_token: "SECRET" };
    const data = { ...ids, display_model: "turbo", status: "PENDING", final_sse_message: false, blocks: [], ...fields };
    return `event: message\r\ndata: ${JSON.stringify(data)}\r\n\r\n`;
  },
  item: (text, variant = "answer") => ({ type: "WORKFLOW_ITEM_TEXT", payload: { text_payload: { variant, text } } }),
  workflow: (...steps) => ({
    intended_usage: "workflow_root",
    workflow_block: { steps: steps.map((items) => ({ items })) },
  }),
  last: (blocks, fields) => perplexity.event({ status: "COMPLETED", final_sse_message: true, blocks, ...fields }),
  answer: (text, fields) => perplexity.last([perplexity.workflow([perplexity.item(text)])], fields),
  ask(page, query_str, { status, parent } = {}) {
    const params = { last_backend_uuid: parent, read_write_token: "SECRET", model_preference: "pplx_pro" };
    return page.fetch(perplexity.URL, { body: JSON.stringify({ query_str, params }), status });
  },
};

export const TRANSPORTS = {
  "ChatGPT deltas": {
    site: "chatgpt",
    expected: { transport: "sse", conversation_id: "k1", assistant_message_id: "a1", model: "gpt-6" },
    ask: (page, text, status) => page.fetch(chatgpt.URL, { body: chatgpt.request(text), status }),
    reply: sse(...chatgpt.frames(TEXT)),
  },
  "ChatGPT whole messages": {
    site: "chatgpt",
    expected: { transport: "sse", conversation_id: "k1", assistant_message_id: "a1", model: "gpt-6" },
    ask: (page, text, status) => page.fetch("/backend-api/conversation", { body: chatgpt.request(text), status }),
    reply: sse(chatgpt.start(0, "Voi").v, chatgpt.add(0, chatgpt.message(TEXT)).v, "[DONE]"),
  },
  "Gemini WebChannel": {
    site: "gemini",
    expected: { transport: "webchannel", conversation_id: "c_1a", assistant_message_id: "r_2b", model: "3 Pro" },
    async ask(page, text, status) {
      await gemini.submit(page, { 2: { 9: { 1: text } } }, status);
      return gemini.listen(page);
    },
    reply: gemini.batch("noop") + gemini.batch("CgA=") + gemini.snapshot(TEXT, { state: 1 }) + gemini.snapshot(TEXT),
  },
  "Gemini StreamGenerate": {
    site: "gemini",
    expected: { transport: "streamgenerate", conversation_id: "c_1a", assistant_message_id: "r_2b", model: "3 Pro" },
    ask: (page, text, status) => page.xhr(gemini.STREAM, { body: gemini.form(text), status }),
    reply: gemini.lines(gemini.envelope(gemini.array(TEXT, { state: 1 })), gemini.envelope(gemini.array(TEXT))),
  },
  "Gemini SSE": {
    site: "gemini",
    expected: { transport: "sse", conversation_id: "c_1a", assistant_message_id: "r_2b", model: "3 Pro" },
    ask: (page, text, status) => page.fetch(gemini.SSE, { body: JSON.stringify(gemini.prompt(text)), status }),
    reply: sse(gemini.array(TEXT, { state: 1 }), gemini.array(TEXT)),
  },
  "Claude completion": {
    site: "claude",
    expected: { transport: "completion", conversation_id: "k1", assistant_message_id: "a1", model: "opus" },
    ask: (page, prompt, status) =>
      page.fetch(`${claude.CHAT}/completion`, { body: JSON.stringify({ prompt }), status }),
    reply: sse({ type: "ping" }, claude.START, ...claude.block(0, TEXT), ...claude.stop()).replaceAll("\n", "\r\n"),
  },
  "Claude timeline": {
    site: "claude",
    expected: { transport: "timeline", conversation_id: "k1", assistant_message_id: "a1", model: "opus" },
    async ask(page, text, status) {
      const stream = await claude.listen(page);
      await claude.act(page, { 2: { 1: "u1", 2: "a1", 3: text } }, status);
      return stream;
    },
    reply: Buffer.concat([claude.update(claude.said("a1", "Vo")), claude.append(TEXT.slice(2)), claude.settle()]),
  },
  Kimi: {
    site: "kimi",
    expected: { transport: "connect", conversation_id: "k1", assistant_message_id: "a1", model: "k3" },
    ask: (page, text, status) => kimi.ask(page, text, { status, chat_id: "k1", parent_id: "a0" }),
    reply: kimi.frames(...kimi.opening(), kimi.set("Vo"), kimi.append(TEXT.slice(2)), kimi.status("COMPLETED")),
  },
  Perplexity: {
    site: "perplexity",
    expected: { transport: "sse", conversation_id: "k1", assistant_message_id: "a1", model: "turbo" },
    ask(page, text, status) {
      page.window.location.pathname = "/search/k1";
      return perplexity.ask(page, text, { status, parent: "a0" });
    },
    reply: perplexity.event() + perplexity.answer(TEXT),
  },
};

/** Cuts bytes into chunks of these sizes, over and over. */
export function split(content, sizes) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let offset = 0; offset < bytes.length; offset += chunks.at(-1).length) {
    chunks.push(bytes.subarray(offset, offset + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}
