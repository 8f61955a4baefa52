import { chatOf, sameChat } from "./chats.js";
import { sleep, within } from "./time.js";

// A chat's history proves that a delivery was not sent only if it was loaded at most this long before the offer.
const FRESH_HISTORY_MS = 10_000;
// A tab that takes this long to answer has been frozen by the browser.
const INSPECT_MS = 20_000;
const DEFAULT_GAP_MS = 1_000;

/** @typedef {import("./receipts.js").Offer} Offer */

/** Takes each offered delivery to its tab: in order within a chat, and only when that is safe. */
export class Courier {
  /** @type {SiteSettings} */
  settings = {};
  /** @type {Set<{offer: Offer, again: boolean}>} */
  #underWay = new Set();
  /** @type {Map<string, number>} */
  #lastPressAt = new Map();
  #receipts;
  #ledger;
  #tabs;
  #outbox;

  /**
   * @param {import("./receipts.js").Receipts} receipts
   * @param {import("./ledger.js").Ledger} ledger
   * @param {import("./tabs.js").Tabs} tabs
   * @param {Pick<import("./outbox.js").Outbox, "flush">} outbox
   */
  constructor(receipts, ledger, tabs, outbox) {
    this.#receipts = receipts;
    this.#ledger = ledger;
    this.#tabs = tabs;
    this.#outbox = outbox;
  }

  /** Whether a delivery is being typed, or the site has yet to confirm one. */
  get isSending() {
    return this.#underWay.size > 0 || this.#ledger.filter(({ state }) => state === "clicked").length > 0;
  }

  /** Tries the first offer of every chat. Call it whenever anything may have changed. */
  async dispatch() {
    await Promise.all(this.#firstOffers().map((offer) => this.#start(offer)));
  }

  /**
   * The tab is about to press Send. Allows it once the gap between sends has passed and the click is stored.
   * @param {string} deliveryId
   * @param {ChatTab} tab
   */
  async permitPress(deliveryId, tab) {
    const { platform } = tab.chat;
    while (this.#gapLeft(platform) > 0) await sleep(this.#gapLeft(platform));
    const offer = this.#receipts.offers.get(deliveryId);
    if (!offer || !sameChat(offer.delivery, tab.chat) || wrongAccount(offer.delivery, tab)) return false;
    if (offer.entry.state === "clicked" && offer.entry.turn_id) return false; // An earlier press has made its turn.
    this.#lastPressAt.set(platform, Date.now());
    const stored = await this.#ledger.update(offer.entry, { state: "clicked", tab_id: tab.id, turn_id: null });
    if (!stored) await this.#receipts.failed(offer.entry, "storage_full");
    return stored && this.#receipts.offers.has(deliveryId);
  }

  #firstOffers() {
    return [...this.#receipts.offers.values()].filter(
      (offer) => (this.#receipts.offersFor(offer.delivery)[0] ?? offer) === offer,
    );
  }

  /** @param {Offer} offer */
  async #start(offer) {
    const running = [...this.#underWay].find((run) => sameLine(run.offer, offer));
    if (running) return void (running.again = true);
    const run = { offer, again: false };
    this.#underWay.add(run);
    try {
      await this.#attempt(offer);
    } finally {
      this.#underWay.delete(run);
    }
    // Only this chat is tried again. If every chat were, two could keep restarting each other for ever.
    const next = run.again ? this.#firstOffers().filter((other) => sameLine(offer, other)) : [];
    await Promise.all(next.map((other) => this.#start(other)));
  }

  /** @param {Offer} offer */
  async #attempt(offer) {
    const { delivery, entry } = offer;
    if (offer.walled || entry.state === "clicked") return;
    // A regenerate that the server has yet to hear of would make this delivery stale.
    await this.#outbox.flush();
    if (this.#gapLeft(delivery.platform) > 0) await sleep(this.#gapLeft(delivery.platform));
    if (!this.#isLive(offer)) return;
    const tab = this.#tabs.showing(delivery);
    if (!tab) return this.#withoutTab(offer);
    if (!(await this.#isClearToSend(offer, tab.id))) return;

    this.#tabs.keepLoaded(tab.id);
    /** @type {SendOutcome | null} */
    const result = await this.#tabs.ask(tab.id, {
      type: "send",
      delivery_id: delivery.delivery_id,
      chat: chatOf(delivery),
      text: delivery.text,
      marker: delivery.marker,
      has_files: delivery.attachments.length > 0,
    });
    if (!result) return this.#receipts.pageLost(tab.id);
    // The request leaves some time after the press, so the gap is counted again from now.
    if (result.outcome === "pressed") this.#lastPressAt.set(delivery.platform, Date.now());
    if (result.outcome === "pressed" || entry.state === "sent") return;
    await this.#ledger.update(entry, { state: "unsent" });
    if (result.outcome === "held") await this.#receipts.held(entry, result.reason);
    else await this.#receipts.failed(entry, result.reason, result.taken_characters);
  }

  /**
   * Looks at the tab, and reports whatever stands in the way.
   * @param {Offer} offer
   * @param {number} tabId
   */
  async #isClearToSend(offer, tabId) {
    const { delivery, entry } = offer;
    const inDoubt = entry.state === "uncertain";
    const clickedAt = entry.tab_id === undefined ? 0 : entry.changed_at;
    const asked = this.#tabs.ask(tabId, {
      type: "inspect",
      chat: chatOf(delivery),
      text: delivery.text,
      needs_account: Boolean(delivery.principal || delivery.strict),
      marker: inDoubt ? delivery.marker : null,
      since: delivery.confirmed ? 0 : Math.max(offer.offered_at - FRESH_HISTORY_MS, clickedAt),
    });
    /** @type {Inspection | "frozen" | null} */
    const seen = await within(asked, INSPECT_MS, /** @type {const} */ ("frozen"));
    if (!this.#isLive(offer)) return false;
    if (!seen || seen === "frozen") {
      await this.#receipts.held(entry, seen ? "hidden" : "no_tab");
      return false;
    }
    const tab = await this.#tabs.note(tabId, seen.view);
    const obstacle = seen.obstacle !== "no_tab" && wrongAccount(delivery, tab) ? "identity" : seen.obstacle;
    if (inDoubt && seen.marker === "present") {
      await this.#receipts.sent(entry, tab.chat);
    } else if (obstacle) {
      await this.#receipts.held(entry, obstacle);
    } else if (inDoubt && seen.marker === "unknown" && !delivery.confirmed) {
      await this.#receipts.uncertain(entry, "unverified");
    } else {
      if (inDoubt) await this.#ledger.update(entry, { state: "unsent" });
      return true;
    }
    return false;
  }

  /** @param {Offer} offer */
  async #withoutTab(offer) {
    const { delivery, entry } = offer;
    if (!delivery.open || offer.opened) return this.#receipts.held(entry, "no_tab");
    // A new chat that an earlier attempt may have started has no address at which to look.
    if (entry.state === "uncertain" && !delivery.conversation_id && !delivery.confirmed) {
      return this.#receipts.uncertain(entry, "unverified");
    }
    offer.opened = true;
    await this.#tabs.open(chatOf(delivery), delivery.model ?? null);
  }

  /** @param {Offer} offer */
  #isLive(offer) {
    return this.#receipts.offers.get(offer.entry.delivery_id) === offer;
  }

  /** @param {string} platform */
  #gapLeft(platform) {
    const gap = this.settings[platform]?.send_gap_ms ?? DEFAULT_GAP_MS;
    return Math.min(gap, (this.#lastPressAt.get(platform) ?? -Infinity) + gap - Date.now());
  }
}

/**
 * Whether two offers are for one delivery or one chat, and so must not be tried at the same time.
 * @param {Offer} a
 * @param {Offer} b
 */
function sameLine(a, b) {
  return a.entry.delivery_id === b.entry.delivery_id || sameChat(a.delivery, b.delivery);
}

/**
 * @param {Delivery} delivery
 * @param {ChatTab} tab
 */
function wrongAccount({ principal, strict }, tab) {
  return tab.principal ? Boolean(principal) && principal !== tab.principal : Boolean(strict);
}
