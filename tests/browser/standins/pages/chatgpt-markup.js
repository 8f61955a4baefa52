/** ChatGPT's two layouts. The one of September 2026 has no test ids, no author roles and no `pre`. */
import { settings } from "./app.js";
import { markdownDialect } from "./chatgpt-editor.js";
import { h, iconButton, markdown } from "./dom.js";
import { proseMirror } from "./prosemirror.js";

const fileInput = (attributes) => h("input", { type: "file", class: "hidden", multiple: "", ...attributes });
const TRANSLATED = { voice: "Démarrer le mode vocal", send: "Envoyer", stop: "Arrêter" };

function cyclingButton(state, labels, marks) {
  const label = (settings.translates_labels ? TRANSLATED : labels)[state];
  return [{ ...marks, "aria-label": label, type: state === "send" ? "submit" : "button" }, h("svg")];
}

/** The home page's composer stays in the document, hidden, and matches first. */
function composerForm({ form, editable, dialect, inputs, tools }, { button, tray, review }) {
  const host = h("div");
  if (settings.renamed_controls) {
    const editor = proseMirror(host, { id: "renamed-composer" }, review, dialect);
    return { editor, root: h("form", {}, tray, host, ...inputs, button) };
  }
  const leftover = h("form", { ...form, hidden: "" }, h("div", { ...editable, contenteditable: "true" }));
  const editor = proseMirror(host, editable, review, dialect);
  const shown = h("form", form, ...inputs, tray, iconButton("Add files and more"), host, ...tools, button);
  return { editor, root: h("div", {}, leftover, shown) };
}

function codeMirror(lines) {
  const rows = lines.map((line) => h("div", { class: "cm-line" }, line || h("br")));
  const content = h("div", { class: "cm-content", role: "textbox", contenteditable: "false" }, ...rows);
  return h("div", { class: "cm-editor" }, h("div", { class: "cm-scroller" }, content));
}

const newProse = {
  paragraph: (line) => h("p", { class: "Paragraph-a81Xq2", dir: "auto" }, h("span", {}, line)),
  codeBlock(language, lines) {
    const named = !settings.hides_code_language && language;
    const title = h("div", { class: "truncate" }, named || "Plain text");
    const bar = h("div", { "data-markdown-copy": "exclude" }, title, h("button", { type: "button" }, "Copy"));
    const code = h("code", named ? { class: `language-${language}` } : {}, h("span", {}, lines.join("\n")));
    const body = settings.codemirror_blocks ? codeMirror(lines) : h("div", { dir: "ltr" }, code);
    return h("div", { "data-markdown-copy": "code-block" }, bar, body);
  },
};

function searchUnit(number, place, ids) {
  return { "data-chatgpt-search-unit-key": `fallback-turn-${number}:${place}`, "data-chatgpt-search-message-ids": ids };
}

const newLayout = {
  labels: { edit: "Edit message", regenerate: "Regenerate response" },
  transcript: () => h("div", { "data-thread-find-target": "conversation" }),
  exchange({ id }, number) {
    const slot = h("div", { "data-content-search-turn-key": `fallback-turn-${number}` });
    return { slot, root: h("div", { "data-turn-key": id }, slot) };
  },
  prompt({ id, text }, action, number) {
    const words = h("div", { "data-search-result-target": "" }, h("div", { class: "whitespace-pre-wrap" }, text));
    const bubble = h("div", { "data-user-message-bubble": "true" }, words);
    const content = h("div", { "data-content-search-unit-key": `fallback-turn-${number}:0:user` }, bubble, action);
    const heading = h("h4", { class: "sr-only" }, "You said:");
    return h("div", {}, heading, h("div", searchUnit(number, "0:user", id), content));
  },
  answer({ id, text }, action, number, conversation) {
    const body = h("div", { "data-markdown-text-style": "assistant-message" }, ...markdown(text, newProse));
    const ids = { "data-chatgpt-selection-conversation-id": conversation, "data-chatgpt-selection-message-id": id };
    const heading = h("h4", { class: "sr-only", "data-conversation-role": "assistant" }, "ChatGPT said:");
    const unit = searchUnit(number, "2:assistant", `${id} ${id}`);
    unit["data-content-search-unit-key"] = unit["data-chatgpt-search-unit-key"];
    return h("div", {}, h("div", unit, heading, h("div", ids, body)), action);
  },
  composer(parts) {
    const layout = {
      form: { "data-chatgpt-composer": "", "data-composer-placement": "thread" },
      editable: { role: "textbox", "aria-label": "Ask ChatGPT", "data-composer-markdown": "" },
      dialect: markdownDialect,
      inputs: [
        fileInput({ accept: "image/*,video/*", "aria-label": "Attach photos or videos" }),
        fileInput({ accept: "image/*", "aria-label": "Attach photos" }),
        fileInput({ "aria-label": "Attach files" }),
      ],
      tools: [iconButton("Select ChatGPT model"), iconButton("Dictate")],
    };
    return composerForm(layout, parts);
  },
  button(state) {
    return cyclingButton(state, { voice: "Start Voice", send: "Send", stop: "Stop" }, { class: "bg-composer-primary" });
  },
};

const oldProse = {
  paragraph: (line) => h("p", {}, line),
  codeBlock(language, lines) {
    const bar = h("div", {}, language, h("button", { type: "button" }, "Copy code"));
    const code = h("code", { class: `language-${language}` }, `${lines.join("\n")}\n`);
    return h("pre", {}, h("div", {}, bar, h("div", { dir: "ltr" }, code)));
  },
};

function article({ id, role }, position, body, action) {
  const message = h("div", { "data-message-author-role": role, "data-message-id": id }, body);
  return h("article", { "data-testid": `conversation-turn-${position}`, "data-turn": role }, message, action);
}

const oldLayout = {
  labels: newLayout.labels,
  transcript: () => h("div", { id: "thread" }),
  exchange() {
    const root = h("div");
    return { root, slot: root };
  },
  prompt(message, action, number) {
    return article(message, 2 * number + 1, h("div", { class: "whitespace-pre-wrap" }, message.text), action);
  },
  answer(message, action, number) {
    const body = h("div", { class: "markdown prose" }, ...markdown(message.text, oldProse));
    return article(message, 2 * number + 2, body, action);
  },
  composer(parts) {
    const inputs = [fileInput({ accept: "image/*" }), fileInput()];
    return composerForm({ form: {}, editable: { id: "prompt-textarea" }, inputs, tools: [] }, parts);
  },
  button(state) {
    const labels = { voice: "Start voice mode", send: "Send prompt", stop: "Stop streaming" };
    const testId = { voice: "composer-speech-button", send: "send-button", stop: "stop-button" }[state];
    return cyclingButton(state, labels, { "data-testid": testId });
  },
};

export const markup = {
  ...(settings.layout === "old" ? oldLayout : newLayout),
  disabled: { disabled: "" },
  fileCard: (name, _done, remove) => h("div", { role: "group", "aria-label": name }, name, remove),
};
