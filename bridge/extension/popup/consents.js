// Approval cards: the model's explanation, each step whole, and one decision about exactly those steps.
import { button, clockTime, el, heading, lines, pill } from "./elements.js";
import { api } from "./requests.js";

// A card that has just moved under the pointer, or taken the focus, must not take a press that was meant for another.
const ARMING_MS = 400;
// A longer explanation goes under its button.
const BESIDE_CHARACTERS = 120;

/** @type {Set<number>} the consents that the person has answered since the focus last moved */
const decidedHere = new Set();

/**
 * @param {number} consent
 * @param {"grant" | "deny"} verb
 * @param {object} answer
 */
function decide(consent, verb, answer) {
  decidedHere.add(consent);
  return api("POST", `/consents/${consent}/${verb}`, answer);
}

/** @returns {HTMLElement[]} */
const shownCards = () => [...document.querySelectorAll(/** @type {"section"} */ ("section.consent"))];

/** @param {Element} card */
const stepsOf = (card) => card.getAttribute("data-steps")?.split(" ") ?? [];

/** @param {Card} card */
export function approvalCard({ steps, chat_name, explanation, choices }) {
  const [first] = steps;
  const also = steps.map(({ id }) => id);
  const isOne = steps.length === 1;
  const reason = el("input", {
    class: "grow",
    placeholder: "Why not? (optional)",
    "aria-label": "Reason for denying",
    maxlength: "2000",
  });
  // The card that this one replaces may hold half a reason.
  const earlier = shownCards().find((other) => stepsOf(other).some((id) => also.includes(Number(id))));
  reason.value = earlier?.querySelector("input")?.value ?? "";
  /**
   * @param {Consent} step
   * @param {number[]} others
   */
  const denying = (step, others) => () =>
    decide(step.id, "deny", { reason: reason.value.trim() || undefined, also: others });
  const deny = button(isOne ? "Deny" : "Deny all", denying(first, also), "bad");
  const [usual, ...wider] = choices.map((choice, index) => choiceRow(choice, also, index ? "" : "primary"));
  const title = isOne ? shortTitle(first) : `${steps.length} steps`;
  // The site writes a chat's title, so it is quoted.
  const name = chat_name ? [el("q", {}, el("bdi", {}, chat_name)), " · "] : [];
  const reasons = new Set(steps.map((step) => step.reason));
  const keys = el("p", { class: "muted" }, key("A"), " approves, ", key("D"), " denies…");
  const keysBeside = choices[0].detail === "";
  if (keysBeside) usual.lastElementChild?.replaceWith(keys);
  const card = el(
    "section",
    {
      class: "card warn consent",
      tabindex: "0",
      "aria-label": `Approval ${first.id}: ${title}`,
      "data-steps": also.join(" "),
    },
    el(
      "div",
      { class: "stack" },
      heading(title, pill("warn", "Needs approval")),
      el("p", { class: "muted" }, ...name, `${first.origin} · expires at ${clockTime(first.expires_at)}`),
    ),
    explanation &&
      el("blockquote", { class: "explanation" }, el("span", { class: "muted" }, "The model says: "), explanation),
    ...steps.map((step, index) =>
      el(
        "div",
        { class: "stack step" },
        !isOne && stepHeading(step, index + 1, denying(step, [])),
        detailOf(step),
        reasons.size > 1 && el("p", { class: "muted" }, step.reason),
      ),
    ),
    reasons.size === 1 && first.reason && el("p", { class: "muted" }, first.reason),
    el(
      "div",
      { class: "stack" },
      usual,
      ...(isOne || wider.length === 0 ? wider : [folded(wider)]),
      el("div", { class: "row" }, deny, reason),
      !keysBeside && keys,
    ),
  );
  card.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing || event.repeat) return;
    const pressed = event.key.toLowerCase();
    if (event.target === reason) {
      if (pressed !== "enter") return;
      deny.click();
    } else if (pressed === "d") reason.focus();
    else if (pressed === "a") pressInSight(/** @type {HTMLElement} */ (usual.querySelector("button")));
    else return;
    event.preventDefault();
  });
  return card;
}

/** @param {Consent} step */
const shortTitle = ({ title }) => title.replace(/^@conductor::/, "");

/** @param {string} name */
const key = (name) => el("kbd", {}, name);

/**
 * A button that is out of sight is first brought into it, so that a key never approves a card whose end is unseen.
 * @param {HTMLElement} control
 */
function pressInSight(control) {
  const { top, bottom } = control.getBoundingClientRect();
  if (top >= 0 && bottom <= innerHeight) control.click();
  else control.scrollIntoView({ block: "center" });
}

/**
 * @param {CardChoice} choice
 * @param {number[]} also
 * @param {string} look
 */
function choiceRow({ consent, id, label, detail }, also, look) {
  return el(
    "div",
    { class: detail.length > BESIDE_CHARACTERS ? "stack" : "row wrap choice" },
    button(label, () => decide(consent, "grant", { choice: id, also }), look),
    el("span", { class: "muted" }, detail),
  );
}

/** @param {HTMLElement[]} choices */
function folded(choices) {
  const summary = el("summary", {}, "Approve all, and ask less");
  return el("details", { class: "wider" }, summary, el("div", { class: "stack" }, ...choices));
}

/**
 * @param {Consent} step
 * @param {number} number
 * @param {() => unknown} deny
 */
function stepHeading(step, number, deny) {
  const control = button(`Deny step ${number}`, deny, "quiet bad");
  control.title = "Later steps that change something are then skipped";
  return el("div", { class: "row" }, el("h3", { class: "grow" }, `${number}. ${shortTitle(step)}`), control);
}

/**
 * A diff's first two lines are left out when they only repeat the file that the title names.
 * @param {Consent} step
 */
function detailOf({ title, detail, format }) {
  const names = format === "diff" ? /^--- a\/(.*)\n\+\+\+ b\/\1\n/.exec(detail) : null;
  const repeats = names && title.slice(title.indexOf(" ") + 1) === names[1];
  return lines(repeats ? detail.slice(names[0].length) : detail, format === "diff");
}

/** @type {WeakMap<Element, number>} */
const positions = new WeakMap();
/** @type {WeakMap<Element, ReturnType<typeof setTimeout>>} */
const timers = new WeakMap();

/** Call it after layout. Briefly disables any card that is new or has moved. */
export function armCards() {
  for (const card of shownCards()) {
    const top = Math.round(card.getBoundingClientRect().top + scrollY);
    if (positions.get(card) !== top) holdBack(card);
    positions.set(card, top);
  }
}

/** @param {HTMLElement} card */
function holdBack(card) {
  const buttons = [...card.querySelectorAll("button")];
  // A disabled button would lose the focus to the page.
  if (buttons.some((each) => each === document.activeElement)) card.focus({ preventScroll: true });
  for (const each of buttons) each.disabled = true;
  clearTimeout(timers.get(card));
  const release = () => buttons.forEach((each) => (each.disabled = false));
  timers.set(card, setTimeout(release, ARMING_MS));
}

/**
 * Call it before a redraw, and its result after. Once the person has decided a card, the next takes the focus. A card
 * that was decided elsewhere passes it to no other, since the keys that follow were meant for that card.
 * @param {boolean} isOpening whether the first card should take the focus, if nothing has it
 */
export function followFocus(isOpening) {
  const before = shownCards();
  const place = before.findIndex((card) => card.contains(document.activeElement));
  const wasTyping = document.activeElement?.matches("input");
  return () => {
    if (document.activeElement !== document.body || (place < 0 && !isOpening)) return;
    const cards = shownCards();
    const steps = place < 0 ? [] : stepsOf(before[place]);
    const successor = cards.find((card) => stepsOf(card).some((id) => steps.includes(id)));
    const wasDecided = steps.some((id) => decidedHere.has(Number(id)));
    const next = successor ?? (isOpening ? cards[0] : wasDecided && (cards[place] ?? cards.at(-1)));
    decidedHere.clear();
    if (!next) return;
    holdBack(next);
    (wasTyping && !wasDecided ? next.querySelector("input") : next)?.focus({ preventScroll: true });
    if (wasDecided) next.scrollIntoView({ block: "start" });
  };
}
