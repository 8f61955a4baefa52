/** Claude's page: test ids on the controls and the prompt, and a flag on an answer that is being written. */
import { settings } from "./app.js";
import { h, iconButton, markdown } from "./dom.js";
import { proseMirror } from "./prosemirror.js";

const BUTTONS = {
  voice: { label: "Use voice mode", translated: "Utiliser le mode vocal" },
  send: { label: "Send message", translated: "Envoyer le message", marks: { "data-testid": "chat-input-send" } },
  stop: { label: "Stop response", translated: "Arrêter la réponse", marks: { "data-testid": "chat-input-stop" } },
};

const prose = {
  paragraph: (line) => h("p", { class: "font-claude-response-body" }, line),
  codeBlock(language, lines) {
    const named = !settings.hides_code_language && language;
    const rows = lines.map((line, index) => h("span", {}, index < lines.length - 1 ? `${line}\n` : line));
    const code = h("code", named ? { class: `language-${language}` } : {}, ...rows);
    const body = h("div", {}, h("pre", { class: "code-block__code" }, code));
    return h("div", {}, iconButton("Copy to clipboard"), named ? h("div", {}, language) : "", body);
  },
};

const counted = (...children) => h("div", { "data-test-render-count": "1" }, ...children);

export const markup = {
  labels: { edit: "Edit", regenerate: "Retry" },
  transcript: () => h("div"),
  exchange() {
    const root = h("div");
    return { root, slot: root };
  },
  prompt({ text }, action) {
    return counted(h("div", { "data-testid": "user-message" }, h("p", { class: "whitespace-pre-wrap" }, text)), action);
  },
  answer({ text, streaming }, action) {
    const words = h("div", { class: "standard-markdown" }, ...markdown(text, prose));
    const body = h("div", { class: "font-claude-response" }, words);
    return counted(h("div", { "data-is-streaming": Boolean(streaming) }, body), action);
  },
  composer({ button, tray, review }) {
    const host = h("div");
    const marks = settings.renamed_controls ? { id: "renamed-composer" } : { "data-testid": "chat-input" };
    const input = h("input", { type: "file", hidden: "", multiple: "", "data-testid": "file-upload" });
    // A section, because the fallback selector for this site is any div.ProseMirror.
    const place = settings.renamed_controls ? { mount: host.appendChild(h("section")) } : host;
    return { editor: proseMirror(place, marks, review), root: h("fieldset", {}, tray, host, input, button) };
  },
  button(state) {
    const { label, translated, marks } = BUTTONS[state];
    return [{ ...marks, "aria-label": settings.translates_labels ? translated : label }, h("svg")];
  },
  disabled: { disabled: "" },
  fileCard: (name, done, remove) => (done ? h("div", { "data-testid": "file-thumbnail" }, name, remove) : []),
};
