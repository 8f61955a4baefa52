// Rebuilds Markdown from a rendered answer. What matters is that a code block stays one, a quoted one stays quoted,
// and prose never becomes one.

const BLOCK_TAGS = /^(P|DIV|H[1-6]|UL|OL|TABLE|TR|SECTION|HR)$/;
const CHROME_TAGS = /^(BUTTON|SCRIPT|STYLE|SVG)$/;

/** @param {Node} root */
function toMarkdown(root) {
  /** @type {string[]} */
  const blocks = [];
  let line = "";
  const endLine = () => {
    if (line.trim()) blocks.push(line.trim().replace(/ +/g, " "));
    line = "";
  };
  /** @param {string} block */
  const addBlock = (block) => {
    endLine();
    blocks.push(block);
  };
  /** @param {Node} node */
  const visit = (node) => {
    const tag = node.nodeName.toUpperCase();
    if (tag === "#TEXT")
      line += (node.nodeValue ?? "").replace(/\s+/g, " ").replace(/```+|~~~+/g, (run) => run.replace(/./g, "\\$&"));
    else if (tag === "PRE") addBlock(fencedBlock(node));
    else if (tag === "CODE")
      line += `\`${[...node.childNodes]
        .map(verbatim)
        .join("")
        .replace(/[\s`]+/g, " ")}\``;
    else if (tag === "BLOCKQUOTE") addBlock(`> ${toMarkdown(node).replaceAll("\n", "\n> ")}`);
    else if (tag === "LI") addBlock(`- ${toMarkdown(node).replaceAll("\n", "\n  ")}`);
    else if (tag === "BR") endLine();
    else if (!CHROME_TAGS.test(tag)) {
      if (BLOCK_TAGS.test(tag)) endLine();
      if (/^H\d$/.test(tag)) line += `${"#".repeat(Number(tag[1]))} `;
      for (const child of node.childNodes) visit(child);
      if (BLOCK_TAGS.test(tag)) endLine();
      if (tag === "TD" || tag === "TH") line += " | ";
    }
  };
  for (const child of root.childNodes) visit(child);
  endLine();
  return blocks.join("\n\n");
}

/** @param {Node} pre which may hold a title bar beside its `<code>` */
function fencedBlock(pre) {
  const code = codeIn(pre);
  const language = /(?:^|\s)language-([\w+#.-]+)/.exec(code?.className ?? "")?.[1] ?? "";
  const body = verbatim(code ?? pre).replace(/\n$/, "");
  const longestRun = (body.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `${fence}${language}\n${body}\n${fence}`;
}

/**
 * @param {Node} node
 * @returns {Element | undefined}
 */
function codeIn(node) {
  return node.nodeName === "CODE" ? /** @type {Element} */ (node) : [...node.childNodes].map(codeIn).find(Boolean);
}

/**
 * @param {Node} node
 * @returns {string}
 */
function verbatim(node) {
  if (node.nodeName === "BR") return "\n";
  return node.nodeName === "#text" ? (node.nodeValue ?? "") : [...node.childNodes].map(verbatim).join("");
}
