/** Sets an element's attributes to exactly these. */
export function dress(element, attributes) {
  for (const name of element.getAttributeNames()) if (!(name in attributes)) element.removeAttribute(name);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function h(tag, attributes = {}, ...children) {
  const element = dress(document.createElement(tag), attributes);
  element.append(...children);
  return element;
}

export const iconButton = (label) => h("button", { type: "button", "aria-label": label }, h("svg"));

/**
 * Paragraphs and fenced code, drawn by a site's `paragraph(line, position)` and `codeBlock(language, lines)`.
 * As on the real sites, a fence that never closes is still shown as a block.
 */
export function markdown(text, { paragraph, codeBlock }) {
  const nodes = [];
  const lines = text.split("\n");
  while (lines.length) {
    const line = lines.shift();
    const [, fence, language] = line.match(/^(`{3,})(\S*)/) ?? [];
    if (fence) {
      const end = lines.findIndex((candidate) => /^`+$/.test(candidate) && candidate.length >= fence.length);
      const code = lines.splice(0, end < 0 ? lines.length : end);
      lines.shift();
      nodes.push(codeBlock(language, code));
    } else if (line) nodes.push(paragraph(line, nodes.length));
  }
  return nodes;
}

/** Runs after the current task. Unlike a timer, this is not slowed in a hidden tab. */
export function soon(callback) {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    port1.close();
    callback();
  };
  port2.postMessage(null);
}
