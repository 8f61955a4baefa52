// Rebuilds Markdown from a rendered answer. What matters is that a code block stays one, a quoted one stays quoted,
// and prose never becomes one.
conductorScript(({}, exports) => {
  const BLOCK_TAGS = /^(P|DIV|H[1-6]|UL|OL|TABLE|TR|SECTION|HR)$/;
  const CHROME_TAGS = /^(BUTTON|SCRIPT|STYLE|SVG)$/;

  /**
   * @param {{childNodes: Iterable<Node>}} root
   * @param {Set<Node>} codeBlocks those that the site builds from something other than a `<pre>`
   * @param {Set<Node>} leftOut
   */
  function toMarkdown(root, codeBlocks = new Set(), leftOut = new Set()) {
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
      if (leftOut.has(node)) return;
      const tag = node.nodeName.toUpperCase();
      if (tag === "#TEXT")
        line += (node.nodeValue ?? "").replace(/\s+/g, " ").replace(/```+|~~~+/g, (run) => run.replace(/./g, "\\$&"));
      else if (tag === "PRE" || codeBlocks.has(node)) addBlock(fencedBlock(node));
      else if (tag === "CODE")
        line += `\`${[...node.childNodes]
          .map(verbatim)
          .join("")
          .replace(/[\s`]+/g, " ")}\``;
      else if (tag === "BLOCKQUOTE")
        addBlock(`> ${toMarkdown(node, codeBlocks, leftOut).replaceAll("\n", "\n> ")}`);
      else if (tag === "LI") addBlock(`- ${toMarkdown(node, codeBlocks, leftOut).replaceAll("\n", "\n  ")}`);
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

  /**
   * Whether a line outside every `baa` block starts like an instruction, which means that a block was missed.
   * @param {string} markdown
   */
  function hasStrayInstruction(markdown) {
    return /^[ -]*`?(?:baa ?)?@[\w.-]+::/im.test(markdown.replace(/^[ -]*(`{3,})baa\n[^]*?^ *\1$/gim, ""));
  }

  /** @param {Node} block which may hold a title bar beside its code */
  function fencedBlock(block) {
    const inside = descendants(block);
    const editorLines = inside.filter((node) => /(?:^|\s)cm-line(?:\s|$)/.test(classOf(node)));
    const code = inside.find((node) => node.nodeName === "CODE");
    const lines = editorLines.length ? editorLines : [code ?? block];
    const body = lines.map((line) => verbatim(line).replace(/\n$/, "")).join("\n");
    // Where no class names the language, the title bar does.
    const titleBar = inside.slice(0, Math.max(inside.indexOf(lines[0]), 0));
    const title = titleBar.map((node) => node.nodeValue?.trim()).find(Boolean) ?? "";
    const language = /(?:^|\s)language-([\w+#.-]+)/.exec(classOf(code))?.[1] ?? /^[\w+#.-]+$/.exec(title)?.[0] ?? "";
    const longestRun = (body.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
    const fence = "`".repeat(longestRun + 1);
    return `${fence}${language.toLowerCase()}\n${body}\n${fence}`;
  }

  /**
   * In the page's order, leaving out buttons and the like.
   * @param {Node} node
   * @returns {Node[]}
   */
  function descendants(node) {
    const children = [...node.childNodes].filter((child) => !CHROME_TAGS.test(child.nodeName.toUpperCase()));
    return children.flatMap((child) => [child, ...descendants(child)]);
  }

  /** @param {Node | undefined} node */
  function classOf(node) {
    return /** @type {Element | undefined} */ (node)?.className ?? "";
  }

  /**
   * @param {Node} node
   * @returns {string}
   */
  function verbatim(node) {
    if (node.nodeName === "BR") return "\n";
    return node.nodeName === "#text" ? (node.nodeValue ?? "") : [...node.childNodes].map(verbatim).join("");
  }

  exports.markdown = { toMarkdown, hasStrayInstruction, verbatim };
});
