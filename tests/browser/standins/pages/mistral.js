/** Mistral's page: a new chat has no id until its stream names one, and no known request loads a chat. */
import { directAddress, loadHistory, settings, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { proseMirror } from "./prosemirror.js";
import { lines, postJson, request, SECRET, upload } from "./wire.js";

const BUTTONS = {
  voice: { type: "button", "aria-label": "Voice mode" },
  send: { type: "submit", "aria-label": "Send" },
  stop: { type: "submit", "aria-label": "Stop generation" },
};
const TRANSLATED = {
  voice: { type: "button", "aria-label": "Mode vocal" },
  send: { type: "submit", "aria-label": "Envoyer" },
  stop: { type: "button", "aria-label": "Arrêter" },
};

const markup = {
  ...plainMarkup,
  prompt: ({ text }) => h("div", { "data-message-author-role": "user", class: "whitespace-pre-wrap" }, text),
  answer({ text }) {
    const body = h("div", { "data-testid": "text-message-part" }, ...prose(text));
    return h("div", { "data-message-author-role": "assistant" }, body);
  },
  composer({ button, tray, review }) {
    const host = h("div");
    const input = h("input", { name: "file-upload", type: "file", hidden: "", multiple: "" });
    return { root: h("form", {}, tray, host, input, button), editor: proseMirror(host, {}, review) };
  },
  button: (state) => [settings.translates_labels ? TRANSLATED[state] : BUTTONS[state], state],
};

async function send({ chat, text, files, id }, answer) {
  const parts = [{ type: "text", text }];
  const prompt = chat.id
    ? { mode: "append", chatId: chat.id, messageId: id, messageInput: parts }
    : { mode: "create", content: parts };
  const body = { ...prompt, files: files.map((file) => file.reference), stableAnonymousIdentifier: SECRET };
  let chunks = [];
  for await (const line of lines(await postJson(turnUrl("/api/chat"), body))) {
    const data = JSON.parse(line.slice(line.indexOf(":") + 1));
    if (line.startsWith("6:")) throw new Error(data.category);
    answer.adopt(data?.json.chat?.id);
    for (const { op, path, value } of data?.json.patches ?? []) {
      if (value.role === "assistant") answer.show({ id: value.id });
      if (!path.startsWith("/contentChunks")) continue;
      if (op === "append") chunks.at(-1).text += value;
      else chunks = chunks.concat(value);
      answer.show({ text: chunks.map((chunk) => (chunk._context ? "" : chunk.text)).join("") });
    }
  }
}

start({
  markup,
  newChatPath: "/work",
  followAddress: directAddress((id) => `/work/${id}`),
  conversationOf: (path) => path.match(/^\/(?:work|chat)\/(.+)$/)?.[1],
  load: (chat) => loadHistory(chat, async (id) => (await request(`/standin/history/${id}`)).json()),
  send,
  // The page goes on reading, so only the click shows that the answer was stopped.
  stop: (chat) => fetch(`/standin/stop/${chat.id}`, { method: "POST" }),
  upload: (file) => upload("/standin/upload", file),
});
