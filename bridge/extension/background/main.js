// Listeners are added at the top level, so that each of them wakes a stopped background.
import { openPanel } from "../common/panel.js";
import { noteShown, siteAt } from "../common/sites.js";
import { alerts, courier, followSites, lessons, link, ready, receipts, refresh, sitesLoaded, stopCheckIn, tabs, upgrade } from "./app.js";
import { pageRequests } from "./from-page.js";
import { popupRequests } from "./from-popup.js";

// Both browsers stop a background after 30 seconds without a call to an extension API.
const HEARTBEAT_MS = 20_000;

/**
 * @param {Frame} message
 * @param {chrome.runtime.MessageSender} sender
 */
async function answer(message, sender) {
  const { url, tab } = sender;
  // Before anything is awaited, while the click on the mark still counts.
  if (message.type === "openPanel" && tab) return openPanelOrSayHow(tab.windowId);
  if (message.type === "definition") {
    // Not `ready`, which waits for the open tabs to answer.
    await sitesLoaded;
    if (tab?.id !== undefined && (await lessons.of(sender))) {
      void lessons.teachIn(tab.id);
      return { definition: null };
    }
    const site = siteAt(url);
    if (site && url) void noteShown(site, url);
    return { definition: site?.definition ?? null };
  }
  await ready;
  if (url?.startsWith(chrome.runtime.getURL(""))) return popupRequests[message.type]?.(message);
  const lesson = message.type.startsWith("lesson") && (await lessons.of(sender));
  if (lesson && message.type === "lessonLearned") return lessons.learned(lesson, message.findings);
  if (lesson && message.type === "lessonCancelled") return lessons.cancel(lesson.tab_id);
  const site = siteAt(url);
  const named = [message.chat, message.view?.chat].filter(Boolean);
  if (!site || tab?.id === undefined || named.some(({ platform }) => platform !== site.platform)) return null;
  return pageRequests[message.type]?.(message, tab.id);
}

/**
 * Firefox opens its sidebar only from the extension's own buttons and keys.
 * @param {number} windowId
 */
async function openPanelOrSayHow(windowId) {
  try {
    await openPanel(windowId);
    return { opened: true };
  } catch {
    const commands = await chrome.commands.getAll();
    return { opened: false, shortcut: commands.find(({ name }) => name === "open-panel")?.shortcut };
  }
}

async function heartbeat() {
  await chrome.runtime.getPlatformInfo();
  void link.request({ type: "ping" });
  await receipts.expireClicks();
  await courier.dispatch();
}

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  answer(message, sender).then(
    (result) => respond(result ?? null),
    (error) => {
      console.error(`Conductor could not handle "${message.type}": ${error.name}`); // Its message may quote content.
      respond(null);
    },
  );
  return true;
});

chrome.tabs.onRemoved.addListener(async (id) => {
  await ready;
  void stopCheckIn(tabs.all().find((tab) => tab.id === id)?.chat);
  void lessons.cancel(id);
  await tabs.forget(id);
  await receipts.pageLost(id);
  await courier.dispatch();
});

chrome.tabs.onActivated.addListener(({ tabId }) => tabs.noteSeen(tabId));

// A content script cannot see its page call `history.pushState`, but it notices the move when it is asked.
chrome.tabs.onUpdated.addListener(async (id, change) => {
  await ready;
  if ((change.url || change.status === "complete") && tabs.all().some((tab) => tab.id === id)) await tabs.describe(id);
});

chrome.permissions.onAdded.addListener(followSites);
chrome.permissions.onAdded.addListener(() => ready.then(() => lessons.openIfGranted()));
chrome.permissions.onRemoved.addListener(followSites);

chrome.commands.onCommand.addListener((command, tab) => {
  if (command === "open-panel" && tab) void openPanel(tab.windowId);
});

chrome.notifications.onClicked.addListener((id) => alerts.follow(id));

// Waking is all that these need to do: loading this module connects.
chrome.runtime.onStartup.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
void chrome.alarms.create("wake", { periodInMinutes: 0.5 });

setInterval(heartbeat, HEARTBEAT_MS);
void ready.then(() => Promise.all([refresh(), upgrade.finish(), link.run()]));
