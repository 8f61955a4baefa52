/** Z.ai's page: a credential in each turn's address, and a Stop button that is Send without its id. */
import { account, directAddress, loadHistory, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { textarea } from "./textarea.js";
import { events, postJson, request, SECRET, upload } from "./wire.js";

const ROUND = { class: "rounded-full bg-black" };

const codeMirror = (language, lines) =>
  h("div", { class: `language-${language}` }, ...lines.map((line) => h("div", { class: "cm-line" }, line)));

const markup = {
  ...plainMarkup,
  // A button outside the composer has the same classes as Stop.
  transcript: () => h("div", {}, h("button", ROUND, "Share")),
  prompt: ({ text }, action) => h("div", { class: "user-message whitespace-pre-wrap" }, text, action),
  answer({ text }, action) {
    const thinking = h("div", { class: "thinking-chain-container" }, "Thought a little");
    const body = h("div", { id: "response-content-container" }, thinking, ...prose(text, codeMirror));
    return h("div", {}, h("div", { class: "chat-assistant" }, body), action);
  },
  composer({ button, tray, review }) {
    const host = h("div");
    const input = h("input", { type: "file", hidden: "", multiple: "" });
    const root = h("div", { class: "messageInputContainer" }, tray, host, input, button);
    return { root, editor: textarea(host, { id: "chat-input" }, review) };
  },
  button(state) {
    if (state === "stop") return [ROUND, "stop"];
    return [{ ...ROUND, id: "send-message-button", ...(state === "voice" && { disabled: "" }) }, "send"];
  },
};

async function send({ chat, text, files, id, parent, model }, answer) {
  const chat_id = chat.id ?? (await (await postJson("/api/v1/chats/new", {})).json()).id;
  answer.adopt(chat_id);
  const query = new URLSearchParams({ requestId: crypto.randomUUID(), user_id: account ?? "", token: SECRET });
  const response = await postJson(turnUrl(`/api/v2/chat/completions?${query}`), {
    chat_id,
    model,
    messages: [{ role: "user", content: text }],
    files: files.map((file) => file.reference),
    id: answer.id,
    current_user_message_id: id,
    current_user_message_parent_id: parent ?? null,
  });
  for await (const { data } of events(response)) {
    if (data.error) throw new Error(data.error.detail);
    answer.show({ text: answer.text + (data.phase === "answer" ? data.delta_content : "") });
  }
}

async function history(chatId) {
  const ids = Object.keys((await (await request(`/api/v1/chats/${chatId}`)).json()).chat.history.messages);
  const { data } = await (await postJson(`/api/v1/chats/${chatId}/messages/batch`, { ids })).json();
  return Object.values(data).map(({ id, role, content, content_blocks, done }) => ({
    id,
    role,
    text: content ?? content_blocks.at(-1).content,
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
  // The page goes on reading, so only the click shows that the answer was stopped.
  stop: (chat) => fetch(`/standin/stop/${chat.id}`, { method: "POST" }),
  upload: (file) => upload("/api/v1/files/", file),
});
