/** Gemini's page: custom elements, a prompt as one paragraph a line, and a code block's language only in its title. */
import { settings } from "./app.js";
import { h, iconButton, markdown } from "./dom.js";
import { quill } from "./quill.js";

const old = settings.layout === "old";

const BUTTONS = {
  voice: { label: "Microphone", log: "185044;", icon: "mic", name: "speech-button" },
  send: { label: "Send message", log: "173899;", icon: "arrow_upward", name: "send-button" },
  stop: { label: "Stop response", log: "188689;", icon: "stop", name: "stop-button" },
};

const prose = {
  paragraph: (line, position) => h("p", { "data-path-to-node": position }, line),
  codeBlock(language, lines) {
    const name = (!settings.hides_code_language && language) || "code snippet";
    const title = h("span", {}, name[0].toUpperCase() + name.slice(1));
    const buttons = h("div", { class: "buttons" }, iconButton("Copy code"));
    const bar = h("div", { class: "code-block-decoration header-formatted" }, title, buttons);
    const marks = { role: "text", "data-test-id": "code-content", class: "code-container formatted" };
    const code = h("pre", {}, h("code", marks, `${lines.join("\n")}\n`));
    const inner = h("div", { class: "formatted-code-block-internal-container" }, bar, code);
    return h("response-element", {}, h("code-block", {}, h("div", { class: "code-block" }, inner)));
  },
};

export const markup = {
  labels: { edit: "Edit prompt", regenerate: "Redo" },
  transcript: () => h("infinite-scroller", { "data-test-id": "chat-history-container" }),
  exchange() {
    const root = h("div", { class: "conversation-container" });
    return { root, slot: root };
  },
  prompt({ text }, action) {
    const lines = text.split("\n").map((line) => h("p", { class: "query-text-line" }, line ? ` ${line} ` : h("br")));
    return h("user-query", {}, h("user-query-content", {}, h("div", { class: "query-text" }, ...lines), action));
  },
  answer({ text, streaming, stopped }, action) {
    const marks = { class: "markdown markdown-main-panel md-content", "aria-busy": Boolean(streaming) };
    const message = h("message-content", {}, h("div", marks, ...markdown(text, prose)));
    const content = h("model-response-content", {}, h("structured-content-container", {}, message));
    const info = h("response-info-line", { role: "status" }, h("span", {}, "You stopped this response"));
    const parts = [h("thinking-overlay"), content, stopped && !streaming ? info : "", action];
    return h("model-response", {}, h("response-container", {}, ...parts));
  },
  composer({ button, tray, review, attach }) {
    const renamed = settings.renamed_controls;
    const host = h(renamed ? "div" : "rich-textarea");
    const menu = h("button", { jslog: "300142;track:generic_click", "aria-label": "Open upload file menu" }, "+");
    menu.hidden = settings.lacks_upload_menu;
    const uploader = h("images-files-uploader");
    menu.onclick = () => uploader.replaceChildren(h("input", { type: "file", hidden: "", multiple: "" }));
    const area = h(old || renamed ? "div" : "input-area-v2", {}, tray, host, menu, uploader, button);
    const root = h("div", { xapfileselectordropzone: "" }, area);
    root.addEventListener("drop", (event) => {
      event.preventDefault();
      attach(event.dataTransfer.files);
    });
    const editor = quill(host, review);
    if (renamed) editor.element.id = "renamed-composer";
    host.append(h("div", { class: "ql-clipboard", contenteditable: "true", tabindex: "-1" }));
    return { root, editor };
  },
  button(state) {
    const { label, log, icon, name } = BUTTONS[state];
    if (old) return [{ class: name, "aria-label": label }, state];
    return [{ jslog: `${log}track:generic_click` }, h("mat-icon", { fonticon: icon }, state)];
  },
  disabled: { "aria-disabled": "true" },
  fileCard: (name, done, remove) =>
    h("uploader-file-preview", {}, name, remove, ...(done ? [] : [h("mat-progress-spinner")])),
};
