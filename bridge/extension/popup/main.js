// The popup and the side panel, which differ only in their pages' `class`.
import { overviewOf } from "../common/api.js";
import { cardsOf } from "../common/cards.js";
import { isPairedByCode, loadPairing } from "../common/pairing.js";
import { openPanel } from "../common/panel.js";
import { primerContents } from "../common/primers.js";
import { knownSites, loadSites, sites } from "../common/sites.js";
import { activityCard, hasActivity, whyNothingRan } from "./activity.js";
import { addableIn, addCard, learnAgainButton } from "./adding.js";
import { changesCard, reviewOf } from "./changes.js";
import { bindingCard, connectCard, noChatCard } from "./chat.js";
import { approvalCard, armCards, followFocus } from "./consents.js";
import { costCard } from "./cost.js";
import { button, el, note, show } from "./elements.js";
import { handoverCard } from "./handover.js";
import { nameField } from "./name.js";
import { reportButton } from "./report.js";
import { api, askBackground } from "./requests.js";
import { runningCard, showOutput } from "./running.js";
import { offlineCard, pairingCard } from "./server.js";
import { sitesCard, withheldSites } from "./sites.js";

/** @typedef {import("./elements.js").Part} Part */

/** @type {Record<LinkState, [tone: string, label: string]>} */
const LINK_STATES = {
  connected: ["good", "Server connected"],
  offline: ["bad", "Server offline"],
  incompatible: ["bad", "Versions differ"],
  refused: ["bad", "Pairing refused"],
  unpaired: ["warn", "Not paired"],
};

const isPanel = document.body.classList.contains("panel");
const windowId = (await chrome.windows.getCurrent()).id ?? chrome.windows.WINDOW_ID_CURRENT;

let pairingOpen = false;
/** While a card waits, the popup shows little else, unless the person asks. */
let restWanted = isPanel;
/** The popup is opened in order to decide, so its first card takes the focus. The panel leaves that to the chat. */
let isOpening = !isPanel;
let latestLook = 0;

/** @returns {Promise<number | null>} null when the popup is itself a tab, which shows the chat last used */
async function subjectTab() {
  const named = new URLSearchParams(location.search).get("tab");
  if (named) return Number(named);
  if (await chrome.tabs.getCurrent()) return null;
  return (await chrome.tabs.query({ active: true, windowId }))[0]?.id ?? chrome.tabs.TAB_ID_NONE;
}

/**
 * @param {string} key
 * @param {unknown} shows the data that the part is built from
 * @param {() => HTMLElement} build
 * @returns {Part}
 */
function part(key, shows, build) {
  return { key, shows, build };
}

/**
 * @param {LocalStatus["tab"]} tab
 * @param {Overview} overview
 * @param {string[]} primer
 */
function chatParts(tab, { chat, workspaces, handovers, connected_chats }, primer) {
  if (!tab?.chat) return [part("chat", [tab, Object.keys(sites)], () => noChatCard(tab))];
  const { binding, cost } = chat ?? {};
  const opening = handovers?.find((request) => request.binding === binding?.id);
  const handover =
    handovers && binding?.workspace && chat?.last_message
      ? part("handover", [binding.id, opening, Object.keys(sites)], () => handoverCard(binding, opening))
      : null;
  const isAtLimit = cost?.is_long || chat?.holds.some(({ reason }) => reason === "usage_limit");
  const changes = chat?.changes;
  const isDone = Boolean(connected_chats?.some((one) => one.binding === binding?.id && one.status === "done"));
  const doings = [
    chat &&
      hasActivity(chat, isDone) &&
      part("activity", [chat.jobs, chat.deliveries, whyNothingRan(chat), isDone], () => activityCard(chat, isDone)),
    chat &&
      changes?.messages[0] &&
      part("changes", [chat.id, changes, reviewOf(chat.id)?.number], () => changesCard(chat.id, changes)),
  ];
  // The panel is for watching, so what is happening comes first, unless a hold has stopped it.
  const doingsFirst = isPanel && binding && chat?.holds.length === 0;
  return [
    binding &&
      chat?.title !== undefined &&
      part("name", [binding.id, chat.given_name || chat.title], () => nameField(binding, chat)),
    ...(doingsFirst ? doings : []),
    chat && binding
      ? part("chat", [tab, workspaces, binding, chat.id, chat.holds, chat.last_message?.id, primer], () =>
          bindingCard(tab, workspaces, chat, binding, primer),
        )
      : part("chat", [tab, workspaces, chat?.last_message?.id], () => connectCard(tab, workspaces, chat)),
    binding && cost && cost.messages > 0 && part("cost", cost, () => costCard(cost)),
    isAtLimit && handover,
    ...(doingsFirst ? [] : doings),
    !isAtLimit && handover,
  ];
}

async function look() {
  const mine = ++latestLook;
  /** @type {LocalStatus} */
  const status = await askBackground("status", { tab_id: await subjectTab() });
  await loadSites();
  const [withheld, pairedByCode] = await Promise.all([withheldSites(), isPairedByCode()]);
  /** @type {Overview | null} */
  let overview = null;
  let trouble = "";
  /** @type {import("./adding.js").Addable | null} */
  let addable = null;
  try {
    const pairing = status.link === "connected" && (await loadPairing());
    if (pairing) overview = await overviewOf(pairing, status.tab?.chat ?? null);
    if (pairing) addable = await addableIn(await subjectTab(), pairing.url);
  } catch (error) {
    trouble = /** @type {Error} */ (error).message;
  }
  const primer = await primerContents(overview?.chat);
  if (mine === latestLook) draw(status, overview, { withheld, pairedByCode, trouble, primer, addable });
}

/**
 * @param {LocalStatus} status
 * @param {Overview | null} overview
 * @param {{withheld: string[], pairedByCode: boolean, trouble: string, primer: string[], addable: import("./adding.js").Addable | null}} local
 */
function draw(status, overview, { withheld, pairedByCode, trouble, primer, addable }) {
  const { link, cause, advice, url, notices, queued, tab } = status;
  const [tone, label] = LINK_STATES[link];
  Object.assign(/** @type {HTMLElement} */ (document.getElementById("link")), {
    className: `pill ${tone}`,
    textContent: label,
    title: url ?? "",
  });
  const mustPair = link === "unpaired" || link === "refused";
  const cards = overview ? cardsOf(overview) : [];
  const more = overview?.more_cards ?? 0;
  const running = overview?.chat?.running ?? [];
  // A chat that is held or not yet connected needs its own card as much as any approval.
  const isFolded = cards.length > 0 && !restWanted && Boolean(overview?.chat?.binding && !overview.chat.holds.length);
  const moveFocus = followFocus(isOpening);
  if (overview) isOpening = false;
  show(/** @type {Element} */ (document.querySelector("main")), [
    ...running.map((step) => part("running", [step.message_id, step.started_at], () => runningCard(step))),
    // A new title does not rebuild a card, in which a reason may be half typed.
    ...cards.map((card) => part(`card ${card.steps[0].id}`, { ...card, chat_name: "" }, () => approvalCard(card))),
    more > 0 && part("more", more, () => note("", `${more} more will appear as you decide these.`)),
    trouble !== "" && part("trouble", trouble, () => note("bad", trouble)),
    notices.length > 0 &&
      part("notices", notices, () =>
        note(
          "bad",
          notices.join(" "),
          button("Dismiss", () => askBackground("dismiss")),
        ),
      ),
    overview?.paused && part("paused", null, () => note("warn", "Everything is paused. Nothing runs, in any chat.")),
    advice !== "" && part("advice", advice, () => note("warn", advice)),
    (link === "offline" || link === "incompatible") &&
      part("offline", [link, cause, url, queued], () => offlineCard(status)),
    addable && !addable.replaces && part("add", addable, () => addCard(addable)),
    isFolded && part("unfold", null, () => button("Show this chat and the sites", () => (restWanted = true), "quiet")),
    ...(overview && !isFolded ? chatParts(status.tab, overview, primer) : []),
    overview &&
      (!isFolded || overview.warnings.length > 0) &&
      part(
        "sites",
        [
          [overview.warnings, overview.alterations, overview.failures, overview.checks, overview.budgets],
          [withheld, knownSites, sites],
        ],
        () => sitesCard(overview, withheld),
      ),
    addable?.replaces ? part("learn", addable, () => learnAgainButton(addable)) : null,
    tab?.chat && !isFolded && part("report", tab.id, () => el("div", { class: "row" }, reportButton(tab.id))),
    (mustPair || pairingOpen) &&
      part("pairing", [link === "refused", url, pairedByCode], () =>
        pairingCard(status, pairedByCode, () => (pairingOpen = false)),
      ),
  ]);
  show(/** @type {Element} */ (document.querySelector("footer")), [
    overview && part("pause", overview.paused, () => pauseButton(overview.paused)),
    !isPanel && part("panel", null, panelButton),
    overview && part("console", overview.console_url, () => consoleLink(overview.console_url)),
    !mustPair && part("pair", null, () => button("Pairing", () => (pairingOpen = !pairingOpen), "quiet")),
  ]);
  showOutput(running[0]?.output ?? "");
  armCards();
  moveFocus();
}

function panelButton() {
  async function moveToPanel() {
    await openPanel(windowId);
    if (!(await chrome.tabs.getCurrent())) close();
  }
  return button("Side panel", moveToPanel, "quiet");
}

/** @param {boolean} paused */
function pauseButton(paused) {
  const toggle = paused
    ? button("Resume everything", () => api("POST", "/resume"), "primary")
    : button("Pause everything", () => api("POST", "/pause"));
  toggle.dataset.key = "pause";
  return el("span", { class: "grow" }, toggle);
}

/** @param {string} address */
function consoleLink(address) {
  return button("Console", () => chrome.tabs.create({ url: address }), "quiet");
}

chrome.runtime.onMessage.addListener(({ type }) => {
  if (type === "changed") void look();
});
chrome.tabs.onActivated.addListener((active) => active.windowId === windowId && void look());
chrome.tabs.onUpdated.addListener((_id, change, tab) => {
  if (tab.active && tab.windowId === windowId && (change.url || change.status === "complete")) void look();
});
addEventListener("acted", look);
document.addEventListener("visibilitychange", look);
void look();
