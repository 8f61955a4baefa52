import assert from "node:assert/strict";
import { test } from "node:test";
import { contentScript } from "./support.js";

const { toMarkdown, hasStrayInstruction } = contentScript("markdown.js").markdown;

function node(selector, ...children) {
  const [tag, className = ""] = selector.split(".");
  const text = (nodeValue) => ({ nodeName: "#text", nodeValue, childNodes: [] });
  return {
    nodeName: tag.toUpperCase(),
    className,
    childNodes: children.map((child) => (child.nodeName ? child : text(child))),
  };
}
const block = (...children) => node("pre", node("code.language-baa", ...children));

for (const [name, children, markdown] of [
  ["a code block keeps its spacing", [node("p", "Run:"), block("a\n\n\t b  c\n")], "Run:\n\n```baa\na\n\n\t b  c\n```"],
  ["highlighting is dropped", [block(node("span", "a"), node("br"), node("span", "b"))], "```baa\na\nb\n```"],
  [
    "a block's title bar is dropped",
    [node("pre", node("div", "baa", node("button", "Copy")), node("div", node("code.language-baa", "a")))],
    "```baa\na\n```",
  ],
  ["a block that holds a fence gets a longer one", [block("```sh\nls\n```")], "````baa\n```sh\nls\n```\n````"],
  ["a quoted block stays quoted", [node("blockquote", block("a"))], "> ```baa\n> a\n> ```"],
  ["a block in a list stays in it", [node("ul", node("li", "First", block("a")))], "- First\n  \n  ```baa\n  a\n  ```"],
  ["a fence in prose opens no block", [node("p", "```baa"), node("p", "~~~baa")], "\\`\\`\\`baa\n\n\\~\\~\\~baa"],
  ["a fence in inline code opens no block", [node("p", node("code", "``baa\na"))], "` baa a`"],
  [
    "headings and inline code are kept",
    [node("h2", "Plan"), node("p", "Use ", node("code", "ls"), ".")],
    "## Plan\n\nUse `ls`.",
  ],
]) {
  test(name, () => assert.equal(toMarkdown(node("div", ...children)), markdown));
}

for (const [name, children, markdown] of [
  [
    "its title bar",
    [node("div", node("button", "Copy"), node("span", " Baa ")), node("code", "a\n b")],
    "```baa\na\n b\n```",
  ],
  [
    "an editor's lines",
    [
      node("div", "baa"),
      node("div", node("div.cm-line", "a"), node("div.cm-line", node("br")), node("div.cm-line", " b")),
    ],
    "```baa\na\n\n b\n```",
  ],
  ["a title that names no language", [node("div", "Code snippet"), node("code", "a")], "```\na\n```"],
]) {
  test(`a site's own kind of code block is read with ${name}`, () => {
    const own = node("div", ...children);
    assert.equal(toMarkdown(node("div", own), new Set([own])), markdown);
  });
}

for (const [markdown, isStray] of [
  ["```baa\n@conductor::exec::ls\n```", false],
  ["- First\n  \n  ````baa\n  @conductor::files/write::a.md\n  ```\n  @x::y\n  ````", false],
  ["> ```\n> @conductor::exec::ls\n> ```", false],
  ["Write `@conductor::exec::ls` in a block.", false],
  ["```\n@conductor::exec::ls\n```", true],
  ["baa\n\n`@conductor::exec::ls`", true],
  ["```baa\n@conductor::status\n```\n\n@conductor::exec::ls", true],
]) {
  test(`${JSON.stringify(markdown)} ${isStray ? "has" : "has no"} instruction outside a block`, () =>
    assert.equal(hasStrayInstruction(markdown), isStray));
}
