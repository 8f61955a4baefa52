import { registerPlainText } from "@lexical/plain-text";
import { $createParagraphNode, $getRoot, createEditor } from "lexical";
import { h } from "./dom.js";

/** `review(text)` gives the text that the page lets the editor hold, or null to refuse the change. */
export function lexical(host, attributes, review) {
  const element = host.appendChild(h("div", { contenteditable: "true", role: "textbox", ...attributes }));
  const editor = createEditor({ onError: reportError });
  const textOf = (state) => state.read(() => $getRoot().getTextContent());

  function set(text) {
    const write = () => {
      const paragraph = $createParagraphNode();
      $getRoot().clear().append(paragraph);
      if (text || document.activeElement === element) paragraph.select().insertRawText(text);
    };
    editor.update(write, { discrete: true, tag: "page" });
  }

  editor.setRootElement(element);
  registerPlainText(editor);
  set("");
  editor.registerUpdateListener(({ editorState, prevEditorState, tags }) => {
    const [text, before] = [editorState, prevEditorState].map(textOf);
    if (text === before || tags.has("page")) return;
    const kept = review(text) ?? before;
    if (kept !== text) set(kept);
  });
  return { element, text: () => textOf(editor.getEditorState()), set };
}
