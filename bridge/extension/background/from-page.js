// What a content script may ask. None of it reveals the token or reaches a REST route of the caller's choosing.
import { callApi } from "../common/api.js";
import { announce, alerts, courier, link, outbox, receipts, recovery, refresh, relay, tabs } from "./app.js";
import { download } from "./attachments.js";
import { sameChat } from "./chats.js";
import { notTakenNotice, shorterPrimer } from "./primers.js";
import { WALLS } from "./receipts.js";

const UNREAD_CODE =
  "An answer's code could not be read from the page, so nothing in it ran. " +
  "Copy the answer into the console's Playground to run it.";

/** @type {Record<string, (message: any, tabId: number) => Promise<unknown>>} */
export const pageRequests = {
  async loaded({ chat, path }, tabId) {
    await receipts.pageLost(tabId);
    const page_key = await tabs.inheritedKey(tabId, chat, path);
    return { page_key, selectors: courier.settings[chat.platform]?.selectors ?? {} };
  },

  async showing({ view }, tabId) {
    await announce(await tabs.note(tabId, view));
    void courier.dispatch();
    void refresh();
  },

  async observed({ view, chat, event }, tabId) {
    const tab = await tabs.note(tabId, view);
    if (link.state === "unpaired") return;
    if (event.event === "ended" && WALLS.includes(event.reason) && receipts.offersFor(chat).length) {
      alerts.announceWall(chat.platform, event.reason);
    }
    if (event.event === "ended" && event.reason === "code_unreadable") alerts.warn(UNREAD_CODE);
    await relay.take(event, chat, tab);
    if (event.event === "history") await recovery.search(event, chat, tab);
    if (event.event !== "turn") void courier.dispatch();
    if (!link.connected || event.event === "ended") void refresh();
    // The server announces nothing for an answer with no block.
    else if (event.event === "final") void outbox.flush().then(refresh);
  },

  /** The tab has a new title, or has come to the front. */
  async looksDifferent() {
    void refresh();
  },

  async cleared() {
    void courier.dispatch();
  },

  async files({ view, delivery_id }) {
    const { pairing } = link;
    const delivery = receipts.offers.get(delivery_id)?.delivery;
    if (!pairing || !delivery || !sameChat(delivery, view.chat)) return null;
    return Promise.all(delivery.attachments.map((attachment) => download(pairing, attachment))).catch(() => null);
  },

  async shorterPrimer({ view, characters, taken_characters }) {
    const lengths = { characters, taken_characters };
    return link.pairing && shorterPrimer(link.pairing, view.chat, lengths).catch(() => null);
  },

  async primerNotTaken({ view, is_shorter }) {
    alerts.warn(notTakenNotice(view.chat.platform, is_shorter));
    void refresh();
  },

  async tried({ chat, trials }) {
    const route = `/sites/${encodeURIComponent(chat.platform)}/trials`;
    if (link.pairing) await callApi(link.pairing, "POST", route, { trials }).catch(() => {}); // The next send tries again.
  },

  async pressing({ view, delivery_id }, tabId) {
    return courier.permitPress(delivery_id, await tabs.note(tabId, view));
  },
};
