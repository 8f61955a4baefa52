import "prosemirror-view/style/prosemirror.css";
import { baseKeymap, splitBlock } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { Schema } from "prosemirror-model";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";

export const nodes = {
  doc: { content: "paragraph+" },
  paragraph: { content: "inline*", parseDOM: [{ tag: "p" }], toDOM: () => ["p", 0] },
  text: { group: "inline" },
  hard_break: { group: "inline", inline: true, parseDOM: [{ tag: "br" }], toDOM: () => ["br"] },
};
const textOf = (doc) => doc.textBetween(0, doc.content.size, "\n", "\n");
const PLAIN = { schema: new Schema({ nodes }), props: {}, serialize: textOf };

/**
 * `review(text)` gives the text that the page lets the editor hold, or null to refuse the change. A site with its own
 * dialect gives its schema, the view's props, and how a document becomes the text that is sent.
 */
export function proseMirror(host, attributes, review, { schema, props, serialize } = PLAIN) {
  function stateOf(text) {
    const paragraphs = text.split("\n").map((line) => schema.node("paragraph", null, line ? schema.text(line) : null));
    const plugins = [keymap({ "Shift-Enter": splitBlock }), keymap(baseKeymap)];
    return EditorState.create({ doc: schema.node("doc", null, paragraphs), plugins });
  }

  const view = new EditorView(host, {
    ...props,
    state: stateOf(""),
    attributes,
    dispatchTransaction(transaction) {
      const text = textOf(transaction.doc);
      const kept = transaction.docChanged ? review(text) : text;
      if (kept !== null) view.updateState(kept === text ? view.state.apply(transaction) : stateOf(kept));
    },
  });
  return {
    element: view.dom,
    text: () => textOf(view.state.doc),
    serialize: () => serialize(view.state.doc),
    set: (text) => view.updateState(stateOf(text)),
  };
}
