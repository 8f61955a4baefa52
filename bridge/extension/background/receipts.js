import { sameChat } from "./chats.js";

// A site answers a turn request within seconds; after a minute without an answer, the delivery is uncertain.
const CONFIRM_MS = 60_000;
/** The refusals that only the person can get past. */
export const WALLS = ["login", "challenge", "usage_limit"];

/**
 * @typedef {object} Offer a delivery that the server wants sent now
 * @property {Delivery} delivery
 * @property {LedgerEntry} entry
 * @property {number} offered_at
 * @property {string} [held] the reason last reported
 * @property {boolean} [walled] the site turned it away, so it waits for a person
 * @property {boolean} [opened] a tab has been opened for it
 */

/** Records whether each delivery was sent, is held, failed or is uncertain, and tells the server. */
export class Receipts {
  /**
   * Offers last only as long as the connection, so nothing is sent that the server may since have withdrawn.
   * @type {Map<string, Offer>}
   */
  offers = new Map();
  /** @type {Map<string, Chat>} the chats of deliveries that were last reported as anything but sent */
  troubled = new Map();
  #ledger;
  #outbox;

  /**
   * @param {import("./ledger.js").Ledger} ledger
   * @param {Pick<import("./outbox.js").Outbox, "add">} outbox
   */
  constructor(ledger, outbox) {
    this.#ledger = ledger;
    this.#outbox = outbox;
  }

  /** @param {Delivery} delivery */
  offered(delivery) {
    const entry = this.#ledger.note(delivery);
    if (entry.state === "sent") return void this.#report(entry, "sent");
    const { opened } = this.offers.get(entry.delivery_id) ?? {};
    this.offers.set(entry.delivery_id, { delivery, entry, offered_at: Date.now(), opened });
  }

  /** @param {Delivery} delivery one for a site that this extension has no adapter for */
  unknownSite({ delivery_id, attempt }) {
    const receipt = { delivery_id, attempt, state: "failed", reason: "unknown_site" };
    return this.#outbox.add({ type: "browser.delivery_receipt", ...receipt });
  }

  /** @param {Chat} chat */
  offersFor(chat) {
    return [...this.offers.values()].filter(({ delivery }) => sameChat(delivery, chat));
  }

  /**
   * @param {LedgerEntry} entry
   * @param {string} reason
   */
  async held(entry, reason) {
    const offer = this.offers.get(entry.delivery_id);
    if (!offer || offer.held === reason) return;
    offer.held = reason;
    await this.#report(entry, "held", reason);
  }

  /**
   * @param {LedgerEntry} entry
   * @param {string} reason
   * @param {number} [takenCharacters] how much of the text the editor held, if it cut it
   */
  async failed(entry, reason, takenCharacters) {
    this.offers.delete(entry.delivery_id);
    await this.#report(entry, "failed", reason, takenCharacters);
  }

  /**
   * @param {LedgerEntry} entry
   * @param {string} reason
   */
  async uncertain(entry, reason) {
    this.offers.delete(entry.delivery_id);
    await Promise.all([this.#ledger.update(entry, { state: "uncertain" }), this.#report(entry, "uncertain", reason)]);
  }

  /**
   * @param {LedgerEntry} entry
   * @param {Chat} chat where the turn is
   */
  async sent(entry, chat) {
    if (entry.state === "sent") return;
    this.offers.delete(entry.delivery_id);
    await Promise.all([this.#ledger.update(entry, { state: "sent", chat }), this.#report(entry, "sent")]);
  }

  /**
   * The site did not take the turn, so it may be sent again.
   * @param {LedgerEntry} entry
   * @param {string} reason
   */
  async rejected(entry, reason) {
    const offer = this.offers.get(entry.delivery_id);
    if (offer) offer.walled = true;
    await this.#ledger.update(entry, { state: "unsent", turn_id: null });
    if (WALLS.includes(reason)) await this.held(entry, reason);
    else await this.failed(entry, reason === "too_long" ? reason : "rejected");
  }

  /** @param {number} tabId a tab whose page has gone, so that its clicks can no longer be confirmed */
  async pageLost(tabId) {
    for (const entry of this.#ledger.filter(({ state, tab_id }) => state === "clicked" && tab_id === tabId)) {
      await this.uncertain(entry, "tab_closed");
    }
  }

  async expireClicks() {
    const overdue = Date.now() - CONFIRM_MS;
    for (const entry of this.#ledger.filter(({ state, changed_at }) => state === "clicked" && changed_at < overdue)) {
      await this.uncertain(entry, "unconfirmed");
    }
  }

  /**
   * @param {LedgerEntry} entry
   * @param {string} state
   * @param {string} [reason]
   * @param {number} [taken_characters]
   */
  #report({ delivery_id, attempt, turn_id, chat }, state, reason, taken_characters) {
    if (state === "sent") this.troubled.delete(delivery_id);
    else this.troubled.set(delivery_id, chat);
    const turn = state === "sent" && {
      turn_id: turn_id ?? undefined,
      conversation_id: chat.conversation_id ?? undefined,
    };
    const receipt = { delivery_id, attempt, state, reason, ...turn, ...(taken_characters && { taken_characters }) };
    return this.#outbox.add({ type: "browser.delivery_receipt", ...receipt });
  }
}
