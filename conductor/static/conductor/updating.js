// Bringing the page in line with a fresh copy of itself, without disturbing the person who is using it.

const HOLD_MS = 1000;
/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();

/**
 * Keep a button from being pressed until the person has had time to see what it now stands for.
 * @param {Element} button
 */
export function holdBack(button) {
  button.setAttribute("disabled", "");
  clearTimeout(timers.get(button));
  const release = () => button.closest(".c-gone") || button.removeAttribute("disabled");
  timers.set(button, setTimeout(release, HOLD_MS));
}

/** @param {Document} fresh */
export function update(fresh) {
  const buttons = () => [...document.querySelectorAll("[data-careful]")];
  const places = new Map(buttons().map((button) => [button, placeOf(button)]));
  for (const region of document.querySelectorAll("[data-live]")) {
    const copy = fresh.getElementById(region.id);
    if (copy) morph(region, copy);
  }
  buttons()
    .filter((button) => places.get(button) !== placeOf(button))
    .forEach(holdBack);
}

/**
 * What a button does, and where on the screen.
 * @param {Element} button
 */
const placeOf = (button) => `${button.getAttribute("formaction")} ${Math.round(button.getBoundingClientRect().top)}`;

/**
 * An element with an id is only ever updated from the one with the same id, so a consent's buttons stay its own.
 * @param {Element} old
 * @param {Element} fresh
 */
function morph(old, fresh) {
  // A pending consent never changes, and holds what the person is typing.
  if (old.hasAttribute("data-stays") || old.matches("input")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "disabled" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old.id === "consents") return morphConsents(old, fresh);

  // What is kept is never moved, since that would take the focus from it.
  const kinds = new Set([...fresh.childNodes].map(kindOf));
  [...old.childNodes].filter((node) => !kinds.has(kindOf(node))).forEach((node) => node.remove());
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const twin = node instanceof Element && node.id && [...old.children].find((child) => child.id === node.id);
    while (twin && next && twin.compareDocumentPosition(next) & Node.DOCUMENT_POSITION_PRECEDING) next = drop(next);
    if (!next || kindOf(next) !== kindOf(node)) {
      old.insertBefore(node, next);
      continue;
    }
    if (next instanceof Element) morph(next, /** @type {Element} */ (node));
    else if (next.nodeValue !== node.nodeValue) next.nodeValue = node.nodeValue;
    next = next.nextSibling;
  }
  while (next) next = drop(next);
}

/**
 * Remove a node, and return the one after it.
 * @param {ChildNode} node
 */
function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/** @param {Node} node */
const kindOf = (node) => (node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName);

/** @param {Element} card */
const stepsOf = (card) => card.id.split("-").slice(1);

/**
 * Some of a card's steps were decided elsewhere, or more have come. The new card takes its place, reason and focus.
 * @param {Element} card
 * @param {Element} successor
 */
function succeed(card, successor) {
  const [typed, empty] = [card, successor].map((one) => one.querySelector("input[name=reason]"));
  const focused = document.activeElement;
  const hadFocus = card.contains(focused);
  card.replaceWith(successor);
  if (typed && empty) empty.replaceWith(typed);
  if (hadFocus) /** @type {HTMLElement} */ (focused === typed ? typed : successor).focus();
}

/**
 * New consents join at the end. One that was decided elsewhere keeps its place, greyed out, while the pointer is
 * over the list or its reason is half typed.
 * @param {Element} list
 * @param {Element} fresh
 */
function morphConsents(list, fresh) {
  const arriving = new Map([...fresh.children].map((card) => [card.id, card]));
  const pointedAt = list.matches(":hover");
  for (const card of [...list.children]) {
    const copy = arriving.get(card.id);
    arriving.delete(card.id);
    const successor = [...arriving.values()].find((other) => stepsOf(card).some((id) => stepsOf(other).includes(id)));
    if (copy) morph(card, copy);
    else if (successor) {
      arriving.delete(successor.id);
      succeed(card, successor);
    } else if (pointedAt || /** @type {HTMLInputElement | null} */ (card.querySelector("[name=reason]"))?.value) {
      card.classList.add("c-gone");
      card.querySelectorAll("button").forEach((button) => (button.disabled = true));
    } else card.remove();
  }
  list.append(...arriving.values());
}
