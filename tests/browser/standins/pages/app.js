/** The chat application that every page runs. `window.standin` is the harness's view of it. */
import "./page.css";
import { createComposer, mangle } from "./composer.js";
import { h } from "./dom.js";
import { createTranscript } from "./transcript.js";
import { request } from "./wire.js";

export const { settings, account, models } = window.standinBoot;

/** What the page does to a message on its way out, with no sign of it in the editor. */
function asSent(text) {
  const changed = settings.mangles_sent_text ? mangle(text) : text;
  return [...changed].slice(0, settings.cuts_sent_text_at ?? undefined).join("");
}

/** Where a request that belongs to a turn goes. The server finds the usual path in the query of the moved one. */
export function turnUrl(usual) {
  if (!settings.moved_endpoint) return usual;
  const url = new URL(usual, location.href);
  url.searchParams.set("route", btoa(url.pathname));
  url.pathname = "/api/v9/turns";
  return url.href;
}

/** For a site that goes straight to a new chat's own address, once the chat has an id. */
export const directAddress = (pathOf) => (chat) => {
  if (chat.id && !chat.temporary && !location.pathname.endsWith(pathOf(chat.id))) {
    history.pushState(null, "", pathOf(chat.id));
  }
};

export function start(site) {
  const transcript = createTranscript(site.markup, send);
  const footer = h("div");
  const notice = h("div");
  const picker = h("select", { "aria-label": "Model" }, ...models.map((model) => h("option", {}, model)));
  const alert = (text) => notice.replaceChildren(h("div", { role: "alert" }, text));
  let chat;
  let stuck = false;
  const busy = () => chat.running || stuck;
  const composer = createComposer(site, settings, { busy, send, alert, stop: () => site.stop(chat) });

  function render() {
    stuck = settings.stuck_on_stop && busy();
    transcript.render(chat);
    composer.render();
    if (settings.lacks_composer) composer.root.remove();
    else if (!composer.root.isConnected) footer.append(composer.root);
    site.followAddress(chat);
  }

  /** `kind` "regenerate" and "edit" replace the last exchange. */
  async function send({ text: written, files = [], kind = "send" }) {
    const text = asSent(site.outgoing?.(written) ?? written);
    const own = chat;
    const before = [...own.messages];
    const [replaced] = kind === "send" ? [] : own.messages.splice(-2);
    const prompt = kind === "regenerate" ? replaced : { id: crypto.randomUUID(), role: "user", text };
    const turn = { chat: own, text, files, kind, id: prompt.id, parent: own.messages.at(-1)?.id, model: picker.value };
    const answer = {
      id: crypto.randomUUID(),
      role: "assistant",
      text: "",
      streaming: true,
      adopt(conversation) {
        if (!conversation || own.id) return;
        own.id = conversation;
        if (own === chat) site.followAddress(own);
      },
      show({ conversation, ...changes }) {
        Object.assign(answer, changes);
        answer.adopt(conversation);
        if (!own.messages.includes(answer)) own.messages.push(answer);
        render();
      },
    };
    own.messages.push(prompt);
    Object.assign(own, { running: true, turn: new AbortController() });
    notice.replaceChildren();
    render();
    try {
      await site.send(turn, answer, own.turn.signal);
    } catch (error) {
      if (error.name === "AbortError") answer.stopped = true;
      else alert(`Something went wrong: ${error.message}`);
      if (!own.messages.includes(answer)) own.messages = before;
    }
    answer.streaming = own.running = false;
    render();
  }

  async function open() {
    chat?.left.abort();
    const query = new URLSearchParams(location.search);
    const id = site.conversationOf(location.pathname);
    const own = { id, messages: [], running: false, loaded: !id, left: new AbortController(), render };
    chat = Object.assign(own, { temporary: query.has("temporary-chat") });
    if (site.takesModelFromAddress && models.includes(query.get("model"))) picker.value = query.get("model");
    composer.clear();
    render();
    if (id) await site.load(own);
  }

  function navigate(url) {
    history.pushState(null, "", url);
    open();
  }

  const newChat = h("a", { href: site.newChatPath }, "New chat");
  newChat.onclick = (event) => {
    event.preventDefault();
    navigate(newChat.href);
  };
  addEventListener("popstate", open);
  document.body.append(h("nav", {}, newChat, " ", picker), h("main", {}, transcript.root), notice, footer);
  open();

  let connected = false;
  const socket = new WebSocket(`wss://${location.host}/standin/settings`);
  socket.onmessage = ({ data }) => {
    Object.assign(settings, JSON.parse(data));
    render();
    socket.send(data);
    connected = true;
  };
  addEventListener("pagehide", () => socket.close());

  window.standin = {
    voiceClicks: 0,
    composer,
    labels: site.markup.labels,
    navigate,
    busy,
    stop: () => void site.stop(chat),
    ready: () => connected && chat.loaded,
    conversation: () => chat.id,
    messages: () => chat.messages.map(({ role, text }) => [role, text]),
  };
}

/** Shows a chat from its history, and again when an answer that was under way has ended. */
export async function loadHistory(chat, read) {
  const show = (messages, running) => {
    Object.assign(chat, { messages, running, loaded: true });
    chat.render();
  };
  const messages = await read(chat.id);
  const running = Boolean(messages.at(-1)?.streaming);
  show(messages, running);
  if (!running) return;
  await request(`/standin/settled/${chat.id}`);
  const settled = (await read(chat.id)).map((message) => ({ ...message, streaming: false }));
  show(settled, false);
}

export function abortTurn(chat) {
  chat.turn?.abort();
  if (chat.id) fetch(`/standin/stop/${chat.id}`, { method: "POST" });
}
