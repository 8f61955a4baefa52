// Builders for the elements of the popup and the panel. Text goes in as text nodes and is never parsed.

/** @typedef {Node | string | null | undefined | false} Child */

/** @type {Record<string, string>} */
const DIFF_TONES = { "+": "good", "-": "bad", "@": "hunk" };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Runs a control's action, shows any error, and refreshes the popup.
 * @param {() => unknown} action
 */
export async function perform(action) {
  const error = /** @type {HTMLElement} */ (document.getElementById("error"));
  error.textContent = "";
  try {
    await action();
  } catch (refusal) {
    error.textContent = /** @type {Error} */ (refusal).message;
  }
  dispatchEvent(new Event("acted"));
}

/**
 * @param {string} label
 * @param {() => unknown} action
 */
export function button(label, action, look = "") {
  const element = el("button", { type: "button", class: look, "data-key": label }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await perform(action);
    element.ariaBusy = null;
  });
  return element;
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {string | null} chosen
 */
export function select(name, options, chosen) {
  const element = el(
    "select",
    { name, "data-key": name },
    ...options.map(([value, label]) => el("option", { value }, label)),
  );
  element.value = chosen ?? "";
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return el("label", { class: "stack grow" }, el("span", { class: "muted" }, label), control);
}

/**
 * @param {string} tone
 * @param {string} text
 * @param {Child} [action]
 */
export function note(tone, text, action) {
  return el("div", { class: `note row ${tone}` }, el("p", { class: "grow" }, text), action);
}

/**
 * @param {string} tone
 * @param {string} text
 */
export function pill(tone, text) {
  return el("span", { class: `pill ${tone}` }, text);
}

/**
 * @param {string} title
 * @param {Child} [aside]
 */
export function heading(title, aside) {
  return el("div", { class: "row" }, el("h2", { class: "grow" }, title), aside);
}

/**
 * A command, a diff or other text, whole, with an element for each line.
 * @param {string} text
 * @param {boolean} isDiff
 */
export function lines(text, isDiff) {
  const block = el("pre", {});
  for (const line of text.replace(/\n$/, "").split("\n")) {
    block.append(el("span", { class: (isDiff && DIFF_TONES[line[0]]) || "" }, line));
  }
  return block;
}

/** @param {string} time */
export function clockTime(time) {
  return new Date(time).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
}

/** @typedef {{key: string, shows: unknown, build(): HTMLElement}} Part */

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds only the parts whose data has changed, so that an update does not lose focus, scrolling or typed text.
 * @param {Element} container
 * @param {(Part | null | undefined | false)[]} wanted
 */
export function show(container, wanted) {
  const focused = document.activeElement;
  const focusedPart = focused?.closest("[data-part]")?.getAttribute("data-part");
  const elements = wanted
    .filter((part) => !!part)
    .map(({ key, shows, build }) => {
      const data = JSON.stringify([key, shows]);
      const element = [...container.children].find((child) => shown.get(child) === data) ?? build();
      element.setAttribute("data-part", key);
      shown.set(element, data);
      return element;
    });
  for (const child of [...container.children]) if (!elements.includes(child)) child.remove();
  elements.forEach((element, index) => {
    if (container.children[index] !== element) container.insertBefore(element, container.children[index] ?? null);
  });
  if (!focused || focused.isConnected) return;
  const rebuilt = elements.find((element) => element.getAttribute("data-part") === focusedPart);
  const twins = [...(rebuilt?.querySelectorAll("[data-key]") ?? [])];
  /** @type {HTMLElement | undefined} */ (
    twins.find((twin) => twin.getAttribute("data-key") === focused.getAttribute("data-key"))
  )?.focus();
}
