/** Kimi's page: a Lexical editor, a Send that is a `div`, and a file input that exists only once its menu is open. */
import { directAddress, loadHistory, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { lexical } from "./lexical.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { chunks, concat, postJson, request, upload } from "./wire.js";

const CHAT = "/apiv2/kimi.gateway.chat.v1.ChatService";
const BUTTON = "send-button-container";

const segment = (role, ...children) => h("div", { class: `segment segment-${role}` }, ...children);

const markup = {
  ...plainMarkup,
  buttonTag: "div",
  prompt: ({ text }, action) => segment("user", h("div", { class: "whitespace-pre-wrap" }, text), action),
  answer({ text, thought }, action) {
    const thinking = thought ? h("div", { class: "thinking-container" }, thought) : "";
    return segment("assistant", h("div", { class: "segment-content-box" }, thinking, ...prose(text)), action);
  },
  composer({ button, tray, review }) {
    const [host, menu] = [h("div"), h("div")];
    const trigger = h("div", { class: "toolkit-trigger-btn" }, "+");
    trigger.onclick = () => menu.replaceChildren(h("input", { type: "file", class: "hidden-input", hidden: "" }));
    const root = h("div", {}, tray, host, h("div", {}, trigger, menu, button));
    // Pasting a file does nothing.
    root.addEventListener("paste", (event) => event.clipboardData?.files.length && event.stopImmediatePropagation(), true);
    return { editor: lexical(host, { class: "chat-input-editor" }, review), root };
  },
  button: (state) => [{ class: { voice: `${BUTTON} disabled`, send: BUTTON, stop: `${BUTTON} stop` }[state] }, "↑"],
  disabled: { class: `${BUTTON} disabled` },
  fileCard: (name, done, remove) => (done ? h("div", {}, h("span", {}, name.replace(/\.\w+$/, "")), remove) : []),
};

function frame(value) {
  const payload = new TextEncoder().encode(JSON.stringify(value));
  const header = new DataView(new ArrayBuffer(5));
  header.setUint32(1, payload.length);
  return concat([new Uint8Array(header.buffer), payload]);
}

async function* frames(response) {
  let buffer = new Uint8Array();
  for await (const chunk of chunks(response)) {
    buffer = concat([buffer, chunk]);
    for (let end; buffer.length >= 5 && buffer.length >= (end = 5 + new DataView(buffer.buffer).getUint32(1)); ) {
      yield { isTrailer: buffer[0] === 2, ...JSON.parse(new TextDecoder().decode(buffer.subarray(5, end))) };
      buffer = buffer.slice(end);
    }
  }
}

async function send({ chat, text, files, kind, parent, model }, answer) {
  const blocks = [{ text: { content: text } }, ...files.map(({ reference }) => ({ file: { id: reference } }))];
  const message = kind === "regenerate" ? undefined : { parent_id: parent ?? "", role: "user", blocks };
  const aborter = new AbortController();
  const response = await request(turnUrl(`${CHAT}/${message ? "Chat" : "RegenerateMessage"}`), {
    method: "POST",
    headers: { "Content-Type": "application/connect+json" },
    body: frame({ chat_id: chat.id, scenario: "SCENARIO_CHAT", message, options: { model } }),
    signal: aborter.signal,
  });
  for await (const event of frames(response)) {
    answer.adopt(event.chat?.id);
    if (event.message?.role === "assistant") answer.show({ id: event.message.id });
    if (event.block?.think) answer.show({ thought: (answer.thought ?? "") + event.block.think.content });
    if (event.block?.text) answer.show({ text: answer.text + event.block.text.content });
    if (event.error) throw new Error(event.error.code);
    // The page aborts each request as soon as it is complete.
    if (event.isTrailer) return aborter.abort();
  }
}

async function history(chatId) {
  const { messages } = await (await postJson(`${CHAT}/ListMessages`, { chatId })).json();
  postJson(`${CHAT}/ChatSuggestions`, { chatId });
  return messages
    .filter(({ role }) => role !== "system")
    .reverse()
    .map(({ id, role, status, blocks }) => ({
      id,
      role,
      text: blocks[0].text.content,
      streaming: status === "MESSAGE_STATUS_GENERATING",
    }));
}

postJson("/apiv2/kimi.gateway.account.v1.UserService/GetCurrentUser", {});
start({
  markup,
  newChatPath: "/",
  followAddress: directAddress((id) => `/chat/${id}`),
  conversationOf: (path) => path.match(/^\/chat\/([\w-]+)$/)?.[1],
  load: (chat) => loadHistory(chat, history),
  send,
  stop: ({ id }) => postJson(`${CHAT}/CancelChat`, { chat_id: id }),
  upload: (file) => upload("/apiv2-files/file/upload", file),
});
