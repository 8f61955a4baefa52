/** ChatGPT's Markdown editor. It shows any text unchanged, but sends only text with the literal mark unchanged. */
import { DOMParser, Fragment, Schema, Slice } from "prosemirror-model";
import { settings } from "./app.js";
import { nodes } from "./prosemirror.js";

const ATTRIBUTE = "data-prompt-literal-paste";
const literal = {
  inclusive: false,
  parseDOM: [{ tag: `span[${ATTRIBUTE}]` }],
  toDOM: () => ["span", { [ATTRIBUTE]: "" }, 0],
};
const schema = new Schema({ nodes, marks: { literal } });
const clipboardParser = DOMParser.fromSchema(schema);
const unlessIgnored = () => (settings.ignores_literal_span ? false : null);
const domParser = new DOMParser(
  schema,
  clipboardParser.rules.map((rule) => (rule.mark ? { ...rule, getAttrs: unlessIgnored } : rule)),
);

/** A paste that comes with HTML is left to ProseMirror, so it is literal only where the HTML has the span. */
function handlePaste(view, { clipboardData }) {
  const text = clipboardData?.getData("text/plain");
  if (!text || clipboardData.getData("text/html")) return false;
  const marks = [schema.mark("literal")];
  const pieces = text.replace(/\r\n?/g, "\n").match(/\n|[^\n]+/g);
  const content = pieces.map((piece) => (piece === "\n" ? schema.node("hard_break") : schema.text(piece)).mark(marks));
  view.dispatch(view.state.tr.replaceSelection(new Slice(Fragment.from(content), 0, 0)));
  return true;
}

const LINE_BREAK = "\\\n";
const entity = (character) => `&#x${character.charCodeAt(0).toString(16).toUpperCase()};`;

function escape(text, { startsLine, endsLine }) {
  let escaped = text.replace(/[\\`*_[\]<:~]|&(?=[#\w]+;)/g, "\\$&");
  if (startsLine) escaped = escaped.replace(/^[#>+=-]/, "\\$&").replace(/^[ \t]/, entity);
  return endsLine ? escaped.replace(/[ \t]$/, entity) : escaped;
}

function serializeParagraph({ children }) {
  const written = children.map((node, index) => {
    if (node.marks.length && !settings.escapes_everything) return node.text ?? "\n";
    if (!node.isText) return LINE_BREAK;
    return escape(node.text, { startsLine: !children[index - 1]?.isText, endsLine: !children[index + 1]?.isText });
  });
  return written.join("");
}

export const markdownDialect = {
  schema,
  props: { clipboardParser, domParser, handlePaste },
  serialize: (doc) => doc.children.map(serializeParagraph).join(LINE_BREAK),
};
