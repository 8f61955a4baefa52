import { abortTurn, account, loadHistory, settings, start, turnUrl } from "./app.js";
import { conversationOf, followAddress, newChatPath, showProvisional } from "./chatgpt-address.js";
import { markup } from "./chatgpt-markup.js";
import { dataOf, events, lines, postJson, readChangedFormat, request, SECRET, upload } from "./wire.js";

// A page keeps the transport that it was loaded with, and asks for it in each turn.
const { transport } = settings;
const headers = { Authorization: `Bearer ${SECRET}` };
const getJson = async (path) => (await request(`/backend-api/${path}`, { headers })).json();
const socket =
  transport === "handoff" &&
  getJson("celsius/ws/user").then(({ websocket_url }) => {
    const opening = new WebSocket(websocket_url);
    return new Promise((resolve) => (opening.onopen = () => resolve(opening)));
  });
if (account) getJson("me");

/** Returns a function that takes one frame, and says whether it ended the turn. */
function reader(answer) {
  const last = { c: 0, p: "", o: "add" };
  let visible;
  return (frame) => {
    answer.adopt(frame.conversation_id);
    if (frame.v !== undefined) Object.assign(last, frame);
    const { message } = frame.v ?? frame;
    if (message?.channel === "final" && !message.metadata.is_message_fragment) {
      visible = last.c;
      answer.show({ id: message.id, text: message.content.parts[0] });
    } else if (typeof frame.v === "string" && last.c === visible) answer.show({ text: answer.text + frame.v });
    return frame.type === "message_stream_complete";
  };
}

async function subscribe(topic, read, signal) {
  const open = await socket;
  const seen = new Set();
  open.send(JSON.stringify([{ id: 1, command: { type: "subscribe", topic_id: topic } }]));
  await new Promise((resolve) => {
    signal.onabort = resolve;
    const listener = ({ data }) => {
      for (const envelope of [JSON.parse(data)].flat().flatMap((item) => item.reply?.catchups ?? item)) {
        const item = envelope.topic_id === topic && envelope.payload.payload;
        if (!item || seen.has(item.stream_item_id)) continue;
        seen.add(item.stream_item_id);
        if (item.type === "stream-item") item.encoded_item.split("\n").map(dataOf).filter(Boolean).forEach(read);
        else resolve();
      }
    };
    open.addEventListener("message", listener, { signal });
  });
}

async function send({ chat, text, files, kind, id, parent, model }, answer, signal) {
  const attachments = files.map(({ reference, name, size }) => ({ id: reference, name, size }));
  const content = { content_type: "text", parts: [text] };
  const body = {
    action: kind === "regenerate" ? "variant" : "next",
    messages: [{ id, author: { role: "user" }, content, metadata: { attachments } }],
    parent_message_id: parent ?? "client-created-root",
    conversation_id: chat.id,
    model,
    transport,
  };
  postJson("/backend-api/f/conversation/prepare", { action: body.action, model }, { headers });
  const path = transport === "whole" ? "/backend-api/conversation" : "/backend-api/f/conversation";
  showProvisional(chat, "before");
  const responding = postJson(turnUrl(path), body, { headers, signal });
  showProvisional(chat, "after");
  const response = await responding;
  if (transport === "changed") {
    for await (const line of lines(response)) readChangedFormat(line, answer);
    return;
  }
  let read = reader(answer);
  let offset = 0;
  let topic;
  async function follow(stream) {
    for await (const frame of events(stream)) {
      offset += 1;
      topic ??= frame.options?.[0].topic_id;
      // The real page often aborts here, before it has read [DONE].
      if (read(frame)) return chat.turn.abort();
    }
  }
  await follow(response);
  if (transport === "handoff") return subscribe(topic, reader(answer), signal);
  if (transport === "resume") [read, offset] = [reader(answer), 0];
  if (transport.startsWith("resume")) {
    await follow(await postJson(turnUrl(`${path}/resume`), { conversation_id: chat.id, offset }, { headers, signal }));
  }
}

async function history(id) {
  const { mapping, current_node } = await getJson(`conversation/${id}`);
  const messages = [];
  for (let node = mapping[current_node]; node.message; node = mapping[node.parent]) {
    const { author, content, status } = node.message;
    messages.unshift({ id: node.id, role: author.role, text: content.parts[0], streaming: status === "in_progress" });
  }
  return messages;
}

start({
  markup,
  newChatPath,
  takesModelFromAddress: true,
  followAddress,
  conversationOf,
  load: (chat) => loadHistory(chat, history),
  send,
  stop: abortTurn,
  async upload(file) {
    const created = await postJson("/backend-api/files", { file_name: file.name, file_size: file.size }, { headers });
    const id = await upload(`/backend-api/files/${(await created.json()).file_id}/bytes`, file, "PUT");
    await postJson(`/backend-api/files/${id}/uploaded`, {}, { headers });
    return id;
  },
});
