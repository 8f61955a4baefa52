// What a content script may ask. None of it reveals the token or reaches a REST route of the caller's choosing.
import { announce, attention, courier, link, receipts, recovery, refresh, relay, tabs } from "./app.js";
import { download } from "./attachments.js";
import { sameChat } from "./chats.js";
import { WALLS } from "./receipts.js";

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
      attention.announceWall(chat.platform, event.reason);
    }
    await relay.take(event, chat, tab);
    if (event.event === "history") await recovery.search(event, chat, tab);
    if (event.event !== "turn") void courier.dispatch();
    if (!link.connected) void refresh();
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

  async pressing({ view, delivery_id }, tabId) {
    return courier.permitPress(delivery_id, await tabs.note(tabId, view));
  },
};
