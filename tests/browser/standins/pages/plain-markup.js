import { h, markdown } from "./dom.js";

const plainCode = (language, lines) =>
  h("pre", {}, h("code", language ? { class: `language-${language}` } : {}, lines.join("\n")));

/** An answer's paragraphs and code. A site that draws code in its own way gives `codeBlock(language, lines)`. */
export const prose = (text, codeBlock = plainCode) =>
  markdown(text, { paragraph: (line) => h("p", {}, line), codeBlock });

/**
 * The parts of a page of which a site's evidence says nothing. A site adds `prompt`, `answer`, `composer` and `button`,
 * and `buttonTag` if its button is no `button`.
 */
export const plainMarkup = {
  labels: { edit: "Edit", regenerate: "Regenerate" },
  transcript: () => h("div"),
  exchange() {
    const root = h("div");
    return { root, slot: root };
  },
  disabled: { disabled: "" },
  fileCard: (name, done, remove) => (done ? h("div", {}, name, remove) : []),
};
