// The card for the files that a chat has changed: their diff, and an undo or redo that shows its plan first.
import { button, clockTime, el, heading, lines, note } from "./elements.js";
import { api } from "./requests.js";

const MOST_FILES = 200;
const MOST_CHARACTERS = 200_000;
/** What needs the person's attention comes first. */
const ACTIONS = { lost: "Cannot come back", keep: "To be kept", remove: "To be removed", restore: "To be restored" };

/** @typedef {{message: number, verb: "undo" | "redo", and_later: boolean}} Order */

/**
 * What is open below the list. It is kept here so that a redraw does not close it.
 * @type {{chat: number, number: number, element: HTMLElement} | null}
 */
let review = null;
let reviews = 0;

/** @param {number} chat */
export const reviewOf = (chat) => (review?.chat === chat ? review : null);

/**
 * @param {number} chat
 * @param {import("./elements.js").Child[]} children
 */
function open(chat, ...children) {
  review = { chat, number: ++reviews, element: el("div", { class: "stack review" }, ...children) };
}

const closeButton = (label = "Close") => button(label, () => (review = null));

/** @param {number} count */
const files = (count) => `${count.toLocaleString("en")} file${count === 1 ? "" : "s"}`;

/**
 * @param {number} chat
 * @param {Changes} changes
 */
export function changesCard(chat, { files: count, first_message, messages }) {
  const title = heading(count ? `${files(count)} changed` : "Every change is undone");
  if (first_message) {
    title.append(
      button("Review", () => showDiff(chat, `/conversations/${chat}/diff`)),
      button("Undo", () => showPlan(chat, { message: first_message, verb: "undo", and_later: true })),
    );
  }
  const isAll = messages.length === 1 && messages[0].undone === 0 && first_message;
  const rows = isAll ? [] : messages.map((message) => messageRow(chat, message));
  return el("section", { class: "card changes" }, title, ...rows, reviewOf(chat)?.element);
}

/**
 * @param {number} chat
 * @param {Changes["messages"][number]} message
 */
function messageRow(chat, { id, at, files: count, undone }) {
  /** @param {Order["verb"]} verb */
  const planning = (verb) => () => showPlan(chat, { message: id, verb, and_later: false });
  const actions = [
    button("Review", () => showDiff(chat, `/messages/${id}/diff`), "quiet"),
    undone < count && button("Undo", planning("undo"), "quiet"),
    undone > 0 && button("Redo", planning("redo"), "quiet"),
  ];
  for (const action of actions) if (action) action.dataset.key += ` ${id}`;
  const state = undone === 0 ? "" : `, ${undone < count ? `${undone} ` : ""}undone`;
  const text = `Message at ${clockTime(at)}: ${files(count)}${state}`;
  return el("div", { class: "row" }, el("p", { class: "muted grow" }, text), ...actions);
}

/**
 * @param {number} chat
 * @param {string} route
 */
async function showDiff(chat, route) {
  /** @type {Diff} */
  const { patch, omitted, mixed } = await api("GET", route);
  open(
    chat,
    el("div", { class: "row" }, el("h3", { class: "grow" }, "What changed"), closeButton()),
    omitted.length > 0 && note("warn", `Too large to show, or never captured: ${someOf(omitted).join(", ")}`),
    mixed.length > 0 && note("warn", `May hold someone else's changes too: ${someOf(mixed).join(", ")}`),
    !patch && omitted.length === 0 && note("", "Nothing differs."),
    ...visible(patch.slice(0, MOST_CHARACTERS)).split(/^diff --git /m).slice(1).flatMap(fileDiff),
    patch.length > MOST_CHARACTERS && note("warn", "This is only its start. `conductor diff` prints all of it."),
  );
}

/** @param {string} section one file's part of a git patch, from its names on */
function fileDiff(section) {
  const [names, ...rest] = section.split("\n");
  const start = rest.findIndex((line) => line.startsWith("@@") || line === "GIT binary patch");
  const facts = (start < 0 ? rest : rest.slice(0, start)).filter((line) => !/^(index |--- |\+\+\+ |$)/.test(line));
  const body = start < 0 ? [] : rest[start].startsWith("@@") ? rest.slice(start) : ["A binary file."];
  const name = /^a\/(.*) b\/\1$/.exec(names)?.[1] ?? names;
  return [el("h3", { class: "file" }, name), lines([...facts, ...body].join("\n"), true)];
}

/**
 * Spells out the characters that a reader could not see, as the server does on a card.
 * @param {string} text
 */
function visible(text) {
  const spelled = (/** @type {string} */ character) =>
    `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  return text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, spelled);
}

/** @param {string[]} items */
function someOf(items) {
  const more = items.length - MOST_FILES;
  return [...items.slice(0, MOST_FILES).map(visible), ...(more > 0 ? [`and ${more.toLocaleString("en")} more`] : [])];
}

/**
 * @param {number} chat
 * @param {Order} order
 */
async function showPlan(chat, order, warning = "") {
  const { message, verb, and_later } = order;
  /** @type {Undone} */
  const planned = await api("POST", `/messages/${message}/${verb}`, { dry_run: true, and_later });
  const groups = Object.entries(ACTIONS).flatMap(([action, title]) => {
    const its = planned.files.filter((file) => file.action === action);
    const items = someOf([...new Set(its.map(({ path, why }) => (why ? `${path}: ${why}` : path)))]);
    const list = el("ul", { class: "contents" }, ...items.map((item) => el("li", {}, item)));
    return its.length ? [el("h3", {}, title), list] : [];
  });
  const label = `${verb === "undo" ? "Undo" : "Redo"} ${files(planned.restored.length)}`;
  const hasLater = verb === "undo" && !and_later && planned.later.length > 0;
  open(
    chat,
    warning && note("warn", warning),
    el("p", {}, "This is the plan: nothing has changed yet.", verb === "undo" && " Redo takes an undo back."),
    planned.note && note(planned.complete ? "" : "warn", planned.note),
    ...groups,
    el(
      "div",
      { class: "row wrap" },
      planned.restored.length > 0 && button(label, () => carryOut(chat, order, planned.plan), "primary"),
      hasLater && button("With the later messages…", () => showPlan(chat, { ...order, and_later: true })),
      closeButton("Leave it as it is"),
    ),
  );
}

/**
 * @param {number} chat
 * @param {Order} order
 * @param {string} plan
 */
async function carryOut(chat, order, plan) {
  const { message, verb, and_later } = order;
  try {
    /** @type {Undone} */
    const done = await api("POST", `/messages/${message}/${verb}`, { plan, and_later });
    const text = `${verb === "undo" ? "Undone" : "Redone"}: ${files(done.restored.length)}. ${done.note}`;
    open(chat, note(done.complete ? "good" : "warn", text.trim(), closeButton()));
  } catch (refusal) {
    if (/** @type {Error} */ (refusal).cause !== "plan_changed") throw refusal;
    await showPlan(chat, order, "Files changed while the plan was open. This is the new one.");
  }
}
