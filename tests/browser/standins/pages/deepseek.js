/** DeepSeek's page: turns go by XMLHttpRequest, and one unlabelled `div` is both Send and Stop. */
import { directAddress, loadHistory, start, turnUrl } from "./app.js";
import { h } from "./dom.js";
import { plainMarkup, prose } from "./plain-markup.js";
import { textarea } from "./textarea.js";
import { dataOf, postJson, request, SECRET, upload } from "./wire.js";

const API = "/api/v0";
const ICONS = { send: "M8.3125 0.98L15 8H1Z", stop: "M2 4.88H14V14H2Z" };

function icon(shape) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const side of ["width", "height"]) svg.setAttribute(side, 16);
  svg.appendChild(path).setAttribute("d", shape);
  return svg;
}

const markup = {
  ...plainMarkup,
  prompt: ({ text }, action) => h("div", {}, h("div", { class: "ds-message whitespace-pre-wrap" }, text), action),
  answer({ text }, action) {
    const thinking = h("div", { class: "ds-think-content" }, h("div", { class: "ds-markdown" }, "Thought a little"));
    const body = h("div", { class: "ds-markdown ds-assistant-message-main-content" }, ...prose(text));
    return h("div", {}, h("div", { class: "ds-message" }, thinking, body), action);
  },
  composer({ button, tray, review }) {
    const host = h("div");
    const root = h("div", {}, tray, host, h("input", { type: "file", hidden: "", multiple: "" }), button);
    return { root, editor: textarea(host, { class: "ds-scroll-area" }, review) };
  },
  buttonTag: "div",
  button: (state) => [
    { role: "button", class: "ds-button ds-button--primary", "aria-disabled": state === "voice" },
    icon(ICONS[state] ?? ICONS.send),
  ],
  disabled: { "aria-disabled": "true" },
};

/** Resolves with the whole body. `onLine` gets each line as it comes. */
function xhr(url, body, onLine) {
  return new Promise((resolve, reject) => {
    const connection = new XMLHttpRequest();
    let seen = 0;
    connection.open(body ? "POST" : "GET", url);
    connection.setRequestHeader("Authorization", `Bearer ${SECRET}`);
    connection.onprogress = () => {
      for (const line of connection.responseText.split("\n").slice(seen, -1)) {
        seen += 1;
        onLine?.(line);
      }
    };
    connection.onload = () => {
      if (connection.status !== 200) return reject(new Error(`HTTP ${connection.status}`));
      connection.onprogress();
      resolve(connection.responseText);
    };
    connection.onerror = () => reject(new Error("network"));
    connection.send(body && JSON.stringify(body));
  });
}

const textOf = (fragments, type) => fragments.flatMap((each) => (each.type === type ? each.content : [])).join("");

async function send({ chat, text, files, kind, parent, model }, answer) {
  const conversation = chat.id ?? (await (await postJson(`${API}/chat_session/create`, {})).json()).data.biz_data.id;
  answer.adopt(conversation);
  const ref_file_ids = files.map((file) => file.reference);
  const [action, fields] = {
    send: ["completion", { prompt: text, parent_message_id: parent ?? null, model_type: model, ref_file_ids }],
    edit: ["edit_message", { prompt: text, message_id: chat.answerId - 1 }],
    regenerate: ["regenerate", { child_message_id: chat.answerId }],
  }[kind];
  let [path, fragments] = ["", []];
  const body = await xhr(turnUrl(`${API}/chat/${action}`), { chat_session_id: conversation, ...fields }, (line) => {
    const data = dataOf(line) ?? {};
    chat.answerId = data.response_message_id ?? chat.answerId;
    if (!("v" in data)) return;
    path = data.p ?? path;
    if (path === "") fragments = data.v.response.fragments;
    else if (path === "response/fragments") fragments.push(...data.v);
    else if (path.endsWith("/content")) fragments.at(-1).content += data.v;
    answer.show({ id: chat.answerId, text: textOf(fragments, "RESPONSE") });
  });
  if (body.startsWith("{")) throw new Error(`code ${JSON.parse(body).data.biz_code}`);
}

async function history(chat) {
  const loaded = JSON.parse(await xhr(`${API}/chat/history_messages?chat_session_id=${chat.id}`)).data.biz_data;
  chat.answerId = loaded.chat_session.current_message_id;
  return loaded.chat_messages.map(({ message_id, role, status, fragments }) => ({
    id: message_id,
    role: role.toLowerCase(),
    text: textOf(fragments, role === "USER" ? "REQUEST" : "RESPONSE"),
    streaming: status === "WIP",
  }));
}

request(`${API}/users/current`);
start({
  markup,
  newChatPath: "/",
  followAddress: directAddress((id) => `/a/chat/s/${id}`),
  conversationOf: (path) => path.match(/^\/a\/chat\/s\/(.+)$/)?.[1],
  load: (chat) => loadHistory(chat, () => history(chat)),
  send,
  stop: (chat) => xhr(`${API}/chat/stop_stream`, { chat_session_id: chat.id, message_id: chat.answerId }),
  upload: (file) => upload(`${API}/file/upload_file`, file),
});
