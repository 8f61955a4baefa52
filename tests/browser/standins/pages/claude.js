import { abortTurn, account, directAddress, loadHistory, settings, start, turnUrl } from "./app.js";
import { markup } from "./claude-markup.js";
import * as wire from "./wire.js";

const { fields, protobuf, request, textAt } = wire;
const RPC = "/claudeai-rpc/anthropic.bard.api.v1alpha.ConversationService";
const ORGANIZATION = account ?? "-";
const CHATS = `/api/organizations/${ORGANIZATION}/chat_conversations`;
const onTimeline = settings.transport === "timeline";
if (account) request(`${CHATS}?limit=30`);

function call(method, type, body, signal) {
  return request(turnUrl(`${RPC}/${method}`), { method: "POST", headers: { "Content-Type": type }, body, signal });
}

const perform = (id, action) => call("PerformAction", "application/proto", protobuf({ 1: { 2: id }, ...action }));

async function* timelineEvents(id, signal) {
  for (let version = ""; ; ) {
    const asked = protobuf({ 1: id, 2: version });
    const body = wire.concat([[0, 0, 0, 0, asked.length], asked]);
    let buffer = new Uint8Array();
    for await (const chunk of wire.chunks(await call("StreamTimeline", "application/connect+proto", body, signal))) {
      buffer = wire.concat([buffer, chunk]);
      while (buffer.length >= 5) {
        const end = 5 + new DataView(buffer.buffer).getUint32(1);
        if (buffer.length < end) break;
        const [flags] = buffer;
        let payload = buffer.slice(5, end);
        buffer = buffer.slice(end);
        if (flags & 2) continue;
        if (flags & 1) {
          const inflated = new Response(payload).body.pipeThrough(new DecompressionStream("gzip"));
          payload = new Uint8Array(await new Response(inflated).arrayBuffer());
        }
        version = textAt(payload, 1, 10, 1) || version;
        yield fields(payload, 1)[0];
      }
    }
  }
}

/** Keeps the chat in step with its timeline, whichever tab sent the turn, until the page leaves the chat. */
async function followTimeline(chat, id) {
  const messageOf = (block) => chat.messages.find((message) => block === `cblk_text_${message.id}`) ?? {};
  try {
    for await (const event of timelineEvents(id, chat.left.signal)) {
      for (const item of fields(event, 1, 3)) {
        const [index = 0] = fields(item, 4);
        if (chat.messages[index]?.id !== textAt(item, 1)) {
          const role = fields(item, 3)[0] === 1 ? "user" : "assistant";
          chat.messages.splice(index, Infinity, { id: textAt(item, 1), role, text: "" });
        }
        chat.messages[index].streaming = !fields(item, 6).length;
      }
      for (const block of fields(event, 1, 5)) messageOf(textAt(block, 1)).text = textAt(block, 9);
      for (const append of fields(event, 2)) messageOf(textAt(append, 1)).text += textAt(append, 2);
      const [status] = fields(event, 1, 2, 3);
      if (fields(event, 1, 1).length) chat.loaded = true;
      else if (status) chat.running = status === 2;
      if (status && !chat.running) chat.onIdle?.();
      chat.render();
    }
  } catch (error) {
    if (error.name !== "AbortError") throw error;
  }
}

async function send({ chat, text, files, kind, id, parent, model }, answer, signal) {
  const conversation = chat.id ?? (chat.plannedId ??= crypto.randomUUID());
  const references = files.map((file) => file.reference);
  const uploaded = references.filter((reference) => typeof reference === "string");
  const regenerate = kind === "regenerate";
  if (onTimeline) {
    chat.timeline ??= followTimeline(chat, conversation);
    const idle = new Promise((resolve) => (chat.onIdle = resolve));
    const extras = JSON.stringify({ parent: parent ?? null, regenerate, files: uploaded, model });
    const inline = references.filter((reference) => typeof reference !== "string");
    await perform(conversation, { 2: { 1: id, 2: answer.id, 3: text, 40: extras, 41: inline } });
    answer.adopt(conversation);
    return idle;
  }
  const prompt = regenerate ? "" : text;
  const after = regenerate ? id : (parent ?? "00000000-0000-4000-8000-000000000000");
  const body = { prompt, parent_message_uuid: after, attachments: [], files: uploaded, model };
  const url = `${CHATS}/${conversation}/${regenerate ? "retry_completion" : "completion"}`;
  const response = await wire.postJson(turnUrl(url), body, { signal });
  if (settings.transport === "changed") {
    for await (const line of wire.lines(response)) wire.readChangedFormat(line, answer);
    return;
  }
  for await (const { message, delta } of wire.events(response)) {
    if (message) answer.show({ conversation, id: message.uuid });
    if (delta?.type === "text_delta") answer.show({ text: answer.text + delta.text });
  }
}

async function history(id) {
  const { chat_messages } = await (await request(`${CHATS}/${id}?tree=True&rendering_mode=messages`)).json();
  return chat_messages.map(({ uuid, sender, content, stop_reason }) => ({
    id: uuid,
    role: sender === "human" ? "user" : "assistant",
    text: content[0].text,
    streaming: sender !== "human" && !stop_reason,
  }));
}

start({
  markup,
  newChatPath: "/new",
  followAddress: directAddress((id) => `/chat/${id}`),
  conversationOf: (path) => path.match(/^\/chat\/([\w-]+)$/)?.[1],
  load: (chat) => (onTimeline ? (chat.timeline = followTimeline(chat, chat.id)) : loadHistory(chat, history)),
  send,
  stop: (chat) => (onTimeline ? perform(chat.id, { 3: {} }) : abortTurn(chat)),
  async upload(file) {
    if (!onTimeline || !file.type.startsWith("text/")) return wire.upload(`/api/${ORGANIZATION}/upload`, file);
    if (settings.fails_uploads) throw new Error("refused");
    return { 1: file.name, 2: new Uint8Array(await file.arrayBuffer()) };
  },
});
