/** Grok's page: one socket for all its chats, a Tiptap editor beside a stray textarea, and no Send while it is empty. */
import { account, directAddress, models, settings, start } from "./app.js";
import { h } from "./dom.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { proseMirror } from "./prosemirror.js";
import { request, upload } from "./wire.js";

const BUTTONS = {
  voice: { type: "button", "aria-label": "Enter voice mode" },
  send: { type: "submit", "data-testid": "chat-submit" },
  stop: { type: "button", "aria-label": "Stop model response" },
};

const markup = {
  ...plainMarkup,
  prompt: ({ text }, action) =>
    h("div", {}, h("div", { "data-testid": "user-message", class: "whitespace-pre-wrap" }, text), action),
  answer: ({ text }, action) => h("div", {}, h("div", { "data-testid": "assistant-message" }, ...prose(text)), action),
  composer({ button, tray, review }) {
    const host = h("div", { "data-testid": "chat-input" });
    const input = h("input", { type: "file", hidden: "", multiple: "" });
    const root = h("form", {}, tray, h("textarea", { class: "sr-only" }), host, input, button);
    return { editor: proseMirror(host, { class: "tiptap" }, review), root };
  },
  button: (state) => [BUTTONS[state], h("svg")],
};

const sendsItems = settings.transport === "items";
const socket = new WebSocket(`wss://grok.com/ws/mgw/${account ? `?uid=${account}` : ""}`);
const opened = new Promise((resolve) => socket.addEventListener("open", resolve));
const listeners = new Set();
socket.onmessage = ({ data }) => {
  for (const frame of data.split(/(?=\{"session_id":)/)) for (const listener of listeners) listener(JSON.parse(frame));
};

/** Sends an event, and passes each later frame to `take` until that returns something. */
async function call(session_id, event, take) {
  await opened;
  socket.send(JSON.stringify({ session_id, event: { event_id: `evt_${crypto.randomUUID()}`, ...event } }));
  if (!take) return;
  const { promise, resolve } = Promise.withResolvers();
  const listener = (frame) => {
    const result = take(frame.event, frame.session_id);
    if (result) resolve(result);
  };
  listeners.add(listener);
  return promise.finally(() => listeners.delete(listener));
}

const sessionFor = (model, conversation_id) => ({
  type: "session.create",
  session: { model, x_grok: { conversation_id, use_chunk: true, enable_side_by_side: true } },
});

async function load(chat) {
  const messages = [];
  await call(undefined, sessionFor(models[0], chat.id), ({ type, item }, session) => {
    if (session !== chat.id) return false;
    const chunks = item?.x_grok.input_chunks ?? item?.x_grok.output_chunks;
    if (item) messages.push({ id: item.id, role: item.role, text: chunks.map(({ text }) => text.text).join("") });
    return type === "conversation.history.done";
  });
  Object.assign(chat, { messages, loaded: true }).render();
}

async function send({ chat, text, files, kind, parent, model }, answer) {
  const attach = ({ mode, conversation }) => mode === "new" && conversation.id;
  const conversation = chat.id ?? (await call(undefined, sessionFor(model), attach));
  let item = kind === "regenerate" ? undefined : { role: "user", x_grok: { input_chunks: [{ text: { text } }] } };
  if (item && sendsItems) item = void (await call(conversation, { type: "conversation.item.create", item }));
  const file_attachment_ids = files.map((file) => file.reference);
  const create = { type: "response.create", item, parent_response_id: parent, file_attachment_ids };
  let failure;
  await call(conversation, create, ({ type, response, chunk, output, error }, session) => {
    if (session !== conversation) return false;
    if (type === "response.created") answer.show({ conversation, id: response.id });
    if (chunk?.text?.channel === "CHANNEL_ASSISTANT_RESPONSE") answer.show({ text: answer.text + chunk.text.text });
    failure ??= output?.stream_error ?? error;
    return type === "response.done" || type === "error";
  });
  if (failure) throw new Error(failure.message);
}

start({
  markup,
  newChatPath: "/",
  followAddress: directAddress((id) => `/c/${id}`),
  conversationOf: (path) => path.match(/^\/c\/([\w-]+)$/)?.[1],
  load,
  send,
  stop: ({ id }) =>
    sendsItems
      ? call(id, { type: "response.cancel" })
      : request(`/rest/app-chat/conversations/${id}/stop-inflight-responses`, { method: "POST" }),
  upload: (file) => upload("/rest/app-chat/upload-file", file),
});
