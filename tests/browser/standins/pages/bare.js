// A page with an editor, a Send button and a request, and nothing else: no transcript, Stop button or routing.
import { proseMirror } from "./prosemirror.js";
import { quill } from "./quill.js";

const keep = (text) => text;
const host = document.querySelector("#editor");
const editor = host.closest("rich-textarea") ? quill(host, keep) : proseMirror(host, { role: "textbox" }, keep);
const { url, before, after, form } = window.bareRequest;

window.say = async (text) => {
  const body = before + JSON.stringify(text) + after;
  await (await fetch(url, { method: "POST", body: form ? new URLSearchParams({ [form]: body }) : body })).text();
};

document.querySelector("button").addEventListener("click", (event) => {
  event.preventDefault();
  const text = editor.text();
  editor.set("");
  window.say(text);
});

document.querySelector("input")?.addEventListener("change", ({ target }) => {
  const card = Object.assign(document.createElement("div"), { textContent: target.files[0].name });
  card.dataset.testid = "file-thumbnail";
  target.after(card);
});
