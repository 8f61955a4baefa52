// The page of small_chat.py. Its `variant` has:
//   wire      the format of its requests and streams
//   address   "hash" (the default), "path", "late" for a path that comes after the first answer, or "none"
//   titles    "wrapped" or "instructed": after a first answer it asks the same endpoint for a title, in one of two ways
//   notes     a second text box
//   stop      the Stop button's label, or "" for no such button
const { wire, address = "hash", titles, notes, stop = "Stop" } = variant;
const { fetch } = window; // As a library does, which a hook that came later would miss.

function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const chats = JSON.parse((address !== "none" && localStorage.chats) || "{}");
const [list, log, editor] = [el("nav", {}), el("div", { class: "log" }), el("textarea", { name: "message" })];
const send = el("button", { type: "submit" }, "Send");
const halt = el("button", { type: "button", "aria-label": stop }, "■");
const form = el("form", {}, editor, send);
document.body.append(list, el("main", { style: "margin-top: 80px" }, log, form), notes ? el("textarea", {}) : "");
let id = /chat\/([\w-]+)/.exec(location.href)?.[1] ?? null;
let stopping = null;

function showAddress() {
  const start = address === "hash" ? "/#/" : "/";
  if (address !== "none") history.pushState(null, "", id ? `${start}chat/${id}` : start);
}

function drawMessage({ role, content }) {
  const parts = content.split(/^```(\w+)\n([^]*?)^```$/m).flatMap((part, index, all) => {
    if (index % 3 === 2) return el("pre", {}, el("code", { class: `language-${all[index - 1]}` }, part));
    return index % 3 || !part.trim() ? [] : el("p", {}, part);
  });
  return el("div", { class: role === "user" ? "row right" : "row" }, el("div", { class: "bubble" }, ...parts));
}

function draw() {
  localStorage.chats = JSON.stringify(chats);
  const messages = chats[id] ?? [];
  while (log.children.length > messages.length) log.lastChild.remove();
  log.append(...messages.slice(log.children.length).map(drawMessage));
  const again = el("button", { class: "again" }, "Again");
  again.onclick = () => answer(chats[id].splice(-1));
  list.replaceChildren(opener(null, "New chat"), ...Object.keys(chats).map((each) => opener(each, "Chat")), again);
}

function opener(chat, label) {
  const button = el("button", { class: chat ? "past" : "new" }, label);
  button.onclick = () => {
    id = chat;
    showAddress();
    log.replaceChildren();
    draw();
  };
  return button;
}

function post(messages, purpose, signal) {
  const shaped = {
    vercel: ({ role, content }) => ({ role, parts: [{ type: "text", text: content }] }),
    anthropic: ({ role, content }) => ({ role, content: [{ type: "text", text: content }] }),
  };
  const key = wire === "openai_responses" ? "input" : "messages";
  const body = JSON.stringify({ model: "small", stream: true, [key]: messages.map(shaped[wire] ?? ((each) => each)) });
  return fetch("/api/chat", { method: "POST", headers: { purpose }, body, signal });
}

async function answer() {
  const messages = chats[id];
  stopping = new AbortController();
  if (stop) send.replaceWith(halt);
  draw();
  try {
    const response = await post(messages, "turn", stopping.signal);
    messages.push({ role: "assistant", content: await (await fetch(`/text/${response.headers.get("text-id")}`)).text() });
    draw();
    await response.text();
  } catch {
    // The person stopped it.
  }
  halt.replaceWith(send);
  if (messages.length !== 2) return;
  if (address === "late" && messages === chats[id]) showAddress();
  if (titles === "wrapped") void post([{ role: "user", content: `Name this chat: ${messages[0].content}` }], "title");
  if (titles === "instructed") void post([{ role: "system", content: "Name this chat." }, messages[0]], "title");
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (!editor.value.trim()) return;
  if (!id) {
    chats[(id = crypto.randomUUID())] = [];
    if (address !== "late") showAddress();
  }
  chats[id].push({ role: "user", content: editor.value });
  editor.value = "";
  void answer();
};
editor.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  form.requestSubmit();
};
halt.onclick = () => stopping.abort();
draw();
