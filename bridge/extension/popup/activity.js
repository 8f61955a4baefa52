// The card for a chat's jobs, and replies that have not been sent.
import { button, el, heading, note, pill } from "./elements.js";
import { api } from "./requests.js";

const MOST_PORTS = 5;

/** @type {Record<string, [tone: string, label: string]>} */
const DELIVERY_STATES = {
  held: ["warn", "Held"],
  uncertain: ["warn", "Uncertain"],
  failed: ["bad", "Failed"],
};

/**
 * An answer with no block is how a job ends, and nothing is wrong with it.
 * @param {ChatOverview} chat
 */
export function whyNothingRan({ last_message }) {
  return last_message && last_message.state !== "ignored" ? last_message.why : "";
}

/**
 * @param {ChatOverview} chat
 * @param {boolean} isDone
 */
export function hasActivity(chat, isDone) {
  return Boolean(isDone || chat.jobs.length || chat.deliveries.length || whyNothingRan(chat));
}

/**
 * @param {ChatOverview} chat
 * @param {boolean} isDone
 */
export function activityCard(chat, isDone) {
  const { jobs, deliveries } = chat;
  const why = whyNothingRan(chat);
  return el(
    "section",
    { class: "card" },
    heading("Activity", isDone && pill("good", "Done")),
    isDone && el("p", { class: "muted" }, "The last answer asked for nothing more."),
    ...group("Background jobs", jobs.flatMap(jobRows)),
    ...group("The last message ran nothing", why ? [note("", why)] : []),
    ...group("Replies not yet sent", deliveries.map(deliveryRow)),
  );
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function group(title, rows) {
  return rows.length ? [el("div", { class: "stack" }, el("h3", {}, title), ...rows)] : [];
}

/**
 * @param {string} label
 * @param {string} command
 * @param {string | null} stopRoute
 */
function stoppable(label, command, stopRoute) {
  const stop = stopRoute && button("Stop", () => api("POST", stopRoute), "bad");
  if (stop) stop.dataset.key = stopRoute;
  return el("div", { class: "row" }, pill(stop ? "good" : "", label), el("code", { class: "grow" }, command), stop);
}

/** @param {ChatOverview["jobs"][number]} job */
function jobRows({ id, command, state, ports = [] }) {
  const row = stoppable(state, command, state === "running" ? `/jobs/${id}/stop` : null);
  const previews = ports.slice(0, MOST_PORTS).map((port) =>
    button(`Open port ${port}`, async () => {
      const { url } = await api("POST", `/jobs/${id}/preview`, { port });
      await chrome.tabs.create({ url });
    }),
  );
  return previews.length ? [row, el("div", { class: "row wrap" }, ...previews)] : [row];
}

/** @param {ChatOverview["deliveries"][number]} delivery */
function deliveryRow({ id, state, reason, explanation, text }) {
  const [tone, label] = DELIVERY_STATES[state] ?? ["", "On its way"];
  /** @param {string} action */
  const post = (action) => () => api("POST", `/deliveries/${id}/${action}`);
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  });
  const actions = [
    state in DELIVERY_STATES && button(state === "uncertain" ? "Not in the chat: send it" : "Retry", post("retry")),
    (state === "uncertain" || state === "failed") && button("Mark as sent", post("mark-sent")),
    copy,
    button("Drop", post("drop"), "bad"),
  ];
  for (const action of actions) if (action) action.dataset.key += id;
  return el(
    "div",
    { class: "stack delivery" },
    el("div", { class: "row" }, pill(tone, label), el("p", { class: "grow" }, explanation || reason)),
    el("div", { class: "row wrap" }, ...actions),
  );
}
