/** Qwen's page: it wraps `fetch` itself, and a code block that is off the screen shows only its first line. */
import { directAddress, loadHistory, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { textarea } from "./textarea.js";
import { events, postJson, request, SECRET, upload } from "./wire.js";

const BUTTONS = { voice: "omni-button", send: "send-button", stop: "stop-button" };

const { fetch } = window;
window.fetch = (url, init) => fetch(url, { ...init, headers: { ...init?.headers, Authorization: `Bearer ${SECRET}` } });

const monaco = (language, [first = ""]) =>
  h("pre", {}, h("div", {}, language), h("div", { class: "monaco-editor" }, h("div", { class: "view-line" }, first)));

const markup = {
  ...plainMarkup,
  prompt: ({ text }, action) => h("div", { class: "qwen-chat-message-user whitespace-pre-wrap" }, text, action),
  answer({ text }, action) {
    const body = h("div", { class: "response-message-content phase-answer" }, ...prose(text, monaco));
    return h("div", { class: "qwen-chat-message-assistant" }, body, action);
  },
  composer({ button, tray, review }) {
    const host = h("div");
    const input = h("input", { id: "filesUpload", type: "file", hidden: "", multiple: "" });
    const root = h("div", { class: "message-input-container" }, tray, host, input, button);
    return { root, editor: textarea(host, { class: "message-input-textarea" }, review) };
  },
  button: (state) => [{ class: BUTTONS[state] }, state],
};

async function send({ chat, text, files, kind, parent, model }, answer) {
  const chat_id = chat.id ?? (await (await postJson("/api/v2/chats/new", {})).json()).data.id;
  const user_action = { send: "chat", regenerate: "retry", edit: "edit" }[kind];
  const messages = [{ role: "user", content: text, user_action, files: files.map((file) => file.reference) }];
  const body = { chat_id, parent_id: parent ?? null, model, incremental_output: true, messages };
  answer.adopt(chat_id);
  const response = await postJson(turnUrl(`/api/v2/chat/completions?chat_id=${chat_id}`), body);
  if (response.headers.get("Content-Type").includes("json")) throw new Error((await response.json()).data.details);
  for await (const data of events(response)) {
    const delta = data.choices?.[0].delta;
    if (data["response.created"]) answer.show({ id: data["response.created"].response_id });
    else if (delta?.phase === "answer") answer.show({ text: answer.text + delta.content });
  }
}

async function history(id) {
  const { messages } = (await (await request(`/api/v2/chats/${id}`)).json()).data.chat.history;
  return Object.values(messages).map(({ id, role, content, content_list, done }) => ({
    id,
    role,
    text: content_list?.at(-1).content ?? content,
    streaming: done === false,
  }));
}

request("/api/v1/auths/");
start({
  markup,
  newChatPath: "/",
  followAddress: directAddress((id) => `/c/${id}`),
  conversationOf: (path) => path.match(/^\/c\/(.+)$/)?.[1],
  load: (chat) => loadHistory(chat, history),
  send,
  stop: ({ id, messages }) =>
    postJson(`/api/v2/chat/completions/stop?chat_id=${id}`, { response_id: messages.at(-1).id }),
  upload: (file) => upload("/api/v1/files/", file),
});
