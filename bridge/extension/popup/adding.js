// The card that offers to add the site in the person's tab, and the buttons of a site that they have added.
import { isServers, knownSites, originPattern, siteAt } from "../common/sites.js";
import { button, el, field, heading } from "./elements.js";
import { api, askBackground } from "./requests.js";

/** A preview's address is anywhere on loopback but in 127.0.0.0/16. */
const PREVIEW_HOST = /^127\.[1-9]\d*\.\d+\.\d+$/;

/** @typedef {{tab_id: number, origin: string, replaces: string | null}} Addable */

/**
 * This is the one use of the permission `tabs`. `activeTab` would show the address too, but also allows screenshots.
 * The server hears of the page only once the person has asked to add it, and has granted its host.
 * @param {number | null} tabId
 * @param {string} server
 * @returns {Promise<Addable | null>} null on a page that is a built-in site's, the console's or a preview, or no web page
 */
export async function addableIn(tabId, server) {
  const url = tabId === null ? undefined : (await chrome.tabs.get(tabId).catch(() => null))?.url;
  if (tabId === null || !url?.match(/^https?:/) || isServers(url, server)) return null;
  if (PREVIEW_HOST.test(new URL(url).hostname)) return null;
  const site = siteAt(url, knownSites);
  if (site && !site.isAdded) return null;
  return { tab_id: tabId, origin: new URL(url).origin, replaces: site?.platform ?? null };
}

/** @param {Addable} page @param {string} name */
async function begin({ tab_id, origin, replaces }, name) {
  // The browser asks only in direct answer to a click, and may close the popup as it does. So nothing is awaited first.
  void askBackground("beginLesson", { asked_in: tab_id, origin, name, replaces });
  if (await chrome.permissions.request({ origins: [originPattern(origin)] })) return;
  await askBackground("refuseLesson");
  throw new Error(`Conductor was not allowed on ${origin}, so nothing was added.`);
}

/** @param {Addable} page */
export function addCard(page) {
  const name = el("input", { name: "site-name", "data-key": "site name", maxlength: "40", placeholder: "optional" });
  const offer = [
    el(
      "p",
      { class: "muted" },
      "If this is a chat, Conductor can learn it. You send one message in a copy of this tab, and a check sends two more.",
    ),
    field("Name", name),
    el("div", { class: "row" }, button("Add this site", () => begin(page, name.value), "primary")),
  ];
  return el(
    "section",
    { class: "card" },
    heading("Not one of Conductor's sites"),
    el("code", {}, page.origin),
    ...offer,
  );
}

/** @param {Addable} page one of an added site, which may have changed */
export function learnAgainButton(page) {
  return el("div", { class: "row" }, button("Learn this site afresh: 3 messages", () => begin(page, ""), "quiet"));
}

/** @param {SiteControls} site */
export function removeButton({ platform, label, isAdded }) {
  if (!isAdded) return null;
  const remove = button(`Remove ${label}, and disconnect its chats`, () => api("DELETE", `/added-sites/${platform}`), "bad");
  return el("div", { class: "row" }, remove);
}
