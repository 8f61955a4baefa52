/** Perplexity's page: a Lexical editor, which in a chat comes after the textbox that edits the first question. */
import { directAddress, loadHistory, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { lexical } from "./lexical.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { events, postJson, request, SECRET, upload } from "./wire.js";

const LABELS = { voice: "Voice mode", send: "Submit", stop: "Stop response (Esc)" };

const markup = {
  ...plainMarkup,
  prompt({ text }, action, number) {
    const box = number === 0 ? h("div", { role: "textbox", contenteditable: "true" }) : "";
    return h("div", {}, h("div", { class: "group/query whitespace-pre-wrap" }, text), box, action);
  },
  answer: ({ text }, action) => h("div", {}, h("div", { class: "prose" }, ...prose(text)), action),
  composer({ button, tray, review }) {
    const host = h("div");
    const input = h("input", { type: "file", hidden: "", multiple: "" });
    return { editor: lexical(host, { id: "ask-input" }, review), root: h("div", {}, tray, host, input, button) };
  },
  button: (state) => [{ type: "button", "aria-label": LABELS[state] }, h("svg")],
};

async function send({ chat, text, files, kind, parent, model }, answer) {
  const params = {
    last_backend_uuid: parent,
    replaces_uuid: kind === "send" ? undefined : chat.lastEntry.backend_uuid,
    read_write_token: chat.id && SECRET,
    query_source: kind === "regenerate" ? "retry" : "default",
    model_preference: model,
    attachments: files.map((file) => file.reference),
  };
  const aborter = new AbortController();
  const response = await postJson(turnUrl("/rest/sse/perplexity_ask"), { query_str: text, params }, aborter);
  for await (const entry of events(response)) {
    if (entry.error_code) throw new Error(entry.error_code);
    // The page aborts its request just after the last event, which is empty.
    if (!entry.backend_uuid) return aborter.abort();
    chat.lastEntry = entry;
    const added = entry.blocks.flatMap((block) => block.diff_block?.patches ?? []).map(({ value }) => value);
    answer.show({ conversation: entry.thread_url_slug, id: entry.backend_uuid, text: answer.text + added.join("") });
  }
}

async function history(chat) {
  const { entries } = await (await request(`/rest/thread/${chat.id}?with_parent_info=true`)).json();
  chat.lastEntry = entries.at(-1);
  return entries.flatMap(({ backend_uuid: id, query_str, status, blocks }) => [
    { id: `query-${id}`, role: "user", text: query_str },
    { id, role: "assistant", text: blocks.at(-1).markdown_block.answer, streaming: status === "PENDING" },
  ]);
}

request("/api/auth/session");
request("/rest/thread/list_recent");
start({
  markup,
  newChatPath: "/",
  followAddress: directAddress((id) => `/search/${id}`),
  conversationOf: (path) => path.match(/^\/search\/([\w.-]+)$/)?.[1],
  load: (chat) => loadHistory(chat, () => history(chat)),
  send,
  stop: ({ lastEntry: { backend_uuid, context_uuid } }) =>
    postJson("/rest/sse/perplexity_terminate", { entry_uuid: backend_uuid, context_uuid }),
  upload: (file) => upload("/rest/uploads", file),
});
