// The background's parts, joined together, and what they do when the server speaks.
import { callApi, overviewOf } from "../common/api.js";
import { keepDefinitions, knownSites, loadSites, matchPatterns, releasePatterns, sites } from "../common/sites.js";
import { store } from "../common/store.js";
import { Alerts } from "./alerts.js";
import { sameChat } from "./chats.js";
import { Courier } from "./courier.js";
import { Handovers } from "./handovers.js";
import { Ledger } from "./ledger.js";
import { Lessons } from "./lessons.js";
import { Link } from "./link.js";
import { Outbox } from "./outbox.js";
import { Receipts } from "./receipts.js";
import { Recovery } from "./recovery.js";
import { registerScripts } from "./registration.js";
import { Relay } from "./relay.js";
import { Statuses } from "./statuses.js";
import { Tabs } from "./tabs.js";
import { sleep } from "./time.js";
import { Upgrade } from "./upgrade.js";

// The server sends several `browser.changed` frames for each step. Waiting lets one fetch of the overview cover them.
const REFRESH_MS = 200;

export const alerts = new Alerts(store);
export const link = new Link({ onFrame, onState });
export const outbox = new Outbox(store, link, warn);
export const tabs = new Tabs();
const ledger = new Ledger(store);
export const receipts = new Receipts(ledger, outbox);
export const courier = new Courier(receipts, ledger, tabs, outbox);
export const relay = new Relay(receipts, ledger, outbox);
export const recovery = new Recovery(tabs, outbox);
const statuses = new Statuses(tabs, alerts);
const handovers = new Handovers(tabs, announce, warn);
export const lessons = new Lessons(link, { followSites, configure, warn });
export const upgrade = new Upgrade(store, tabs, () => courier.isSending);

export const sitesLoaded = loadSites();
/** One change to the sites at a time. */
let sitesFollowed = sitesLoaded.then(registerScripts).catch(cannotRegister);
const discovered = sitesLoaded.then(() => tabs.discover());
export const ready = Promise.all([alerts.load(), outbox.load(), ledger.load(), discovered, sitesFollowed]);

let refreshDue = false;
/** One fetch at a time, so that an old answer cannot overwrite a newer one. */
let looked = Promise.resolve();

/** Brings the badge, the site settings and an open popup up to date. */
export async function refresh() {
  if (refreshDue) return;
  refreshDue = true;
  await sleep(REFRESH_MS);
  refreshDue = false;
  chrome.runtime.sendMessage({ type: "changed" }).catch(() => {}); // No popup is open.
  await (looked = looked.then(lookAtServer, lookAtServer));
}

async function lookAtServer() {
  const [latest] = tabs.all().sort((a, b) => b.turn_at - a.turn_at);
  // The server refuses to describe a chat that another browser has taken over.
  const overview = (latest && (await fetchOverview(latest.chat))) ?? (await fetchOverview(null));
  if (overview) await configure(overview.sites);
  if (overview) tabs.keepAwake(overview.connected_chats ?? []);
  void tabs.closeUnseen((overview?.finished_chats ?? []).filter((chat) => !receipts.offersFor(chat).length));
  statuses.follow(overview, link.pairing);
  if (overview && link.pairing) await handovers.follow(overview.handovers ?? [], link.pairing);
  for (const [id, chat] of receipts.troubled) {
    const news = await fetchOverview(chat);
    if (news && !news.chat?.deliveries.some((delivery) => delivery.id === id)) receipts.troubled.delete(id);
    else if (needsPerson(news)) return alerts.show(link.state, overview, true);
  }
  alerts.show(link.state, overview, needsPerson(overview));
}

/** @param {Chat | undefined} chat that of a closed tab, which ends a site check that was running in it */
export async function stopCheckIn(chat) {
  const check = chat && (await fetchOverview(null))?.checks?.[chat.platform];
  if (check?.state !== "running" || !check.chat || !chat || !sameChat(check.chat, chat) || !link.pairing) return;
  await callApi(link.pairing, "DELETE", `/checks/${check.id}`).catch(() => {}); // It may have just ended.
}

/** @param {Chat | null} chat */
async function fetchOverview(chat) {
  return link.connected && link.pairing ? overviewOf(link.pairing, chat).catch(() => null) : null;
}

/**
 * Whether a chat has stopped for a reason that the person did not choose, and that will not pass by itself.
 * @param {Overview | null} overview
 */
function needsPerson(overview) {
  const { holds = [], deliveries = [] } = overview?.chat ?? {};
  return (
    holds.some(({ reason }) => reason !== "paused") ||
    deliveries.some(
      ({ state, reason }) => ["held", "failed", "uncertain"].includes(state) && !["busy", "stale"].includes(reason),
    )
  );
}

/** @param {ChatTab} tab */
export async function announce({ chat, principal }) {
  if (link.connected) await outbox.add({ type: "browser.page", ...chat, principal: principal ?? undefined });
}

/** @param {string} notice */
function warn(notice) {
  alerts.warn(notice);
  void refresh();
}

/** @param {SiteSettings} settings */
async function configure(settings) {
  if (JSON.stringify(settings) === JSON.stringify(courier.settings)) return;
  courier.settings = settings;
  const patterns = Object.values(knownSites).flatMap(matchPatterns);
  await keepDefinitions(settings);
  await followSites();
  await releasePatterns(patterns);
  void courier.dispatch();
}

/** Catches up with the server's definitions, and with the hosts that the person has granted. */
export function followSites() {
  sitesFollowed = sitesFollowed.then(async () => {
    await loadSites();
    await registerScripts().catch(cannotRegister);
    for (const { id, chat } of tabs.all()) {
      const selectors = courier.settings[chat.platform]?.selectors ?? {};
      const definition = sites[chat.platform]?.definition;
      if (definition) void tabs.ask(id, { type: "configure", selectors, definition });
      else await tabs.forget(id);
    }
    link.followSites();
    void refresh();
  });
  return (sitesFollowed = sitesFollowed.catch(cannotRegister));
}

/** @param {Error} error */
function cannotRegister(error) {
  warn(`The browser would not load Conductor on a site that is switched on: ${error.message}`);
}

function onState() {
  if (link.connected || link.state === "incompatible") void upgrade.begin(refresh);
  if (link.connected) {
    void outbox.flush();
    for (const tab of tabs.all()) void announce(tab);
  } else {
    receipts.offers.clear();
  }
  void refresh();
}

/** @param {any} frame */
function onFrame(frame) {
  switch (frame.type) {
    case "hello_ack":
      return void configure(frame.sites ?? {});
    case "browser.deliver":
      if (!(frame.platform in sites)) return void receipts.unknownSite(frame);
      receipts.offered(frame);
      return void courier.dispatch();
    case "browser.withdraw":
      receipts.offers.delete(frame.delivery_id);
      return void courier.dispatch();
    case "browser.recover":
      if (frame.platform in sites) void outbox.flush().then(() => recovery.begin(frame));
      return;
    case "browser.changed":
      return void refresh();
    case "error":
      return warn(`The server refused something from this browser: ${frame.message}`);
  }
}
