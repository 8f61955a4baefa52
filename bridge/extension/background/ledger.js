import { chatOf } from "./chats.js";

const PREFIX = "delivery/";
const KEPT_MS = 30 * 24 * 3_600_000;

/** The stored record of whether this browser has sent each delivery. It holds no text: the server offers that again. */
export class Ledger {
  /** @type {Map<string, LedgerEntry>} */
  #entries = new Map();
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
  }

  async load() {
    for (const entry of await this.#store.list(PREFIX)) {
      if (Date.now() - entry.changed_at < KEPT_MS) this.#entries.set(entry.delivery_id, entry);
      else await this.#store.remove(PREFIX + entry.delivery_id);
    }
  }

  /** @param {(entry: LedgerEntry) => unknown} test */
  filter(test) {
    return [...this.#entries.values()].filter(test);
  }

  /**
   * Notes an offer. An attempt that this browser never saw may have been sent by another, which makes it uncertain,
   * unless the server has offered it to no other.
   * @param {Delivery} delivery
   */
  note(delivery) {
    const { delivery_id, marker, attempt } = delivery;
    const entry = this.#entries.get(delivery_id) ?? {
      delivery_id,
      marker,
      chat: chatOf(delivery),
      attempt: 0,
      state: "unsent",
      changed_at: Date.now(),
    };
    this.#entries.set(delivery_id, entry);
    const missed = attempt > entry.attempt + 1 && !delivery.only_here;
    const state = entry.state === "unsent" && missed ? "uncertain" : entry.state;
    Object.assign(entry, { state, attempt: Math.max(attempt, entry.attempt), chat: chatOf(delivery) });
    void this.#save(entry);
    return entry;
  }

  /**
   * Changes the entry at once, and resolves with whether the change was stored.
   * @param {LedgerEntry} entry
   * @param {Partial<LedgerEntry>} changes
   */
  update(entry, changes) {
    return this.#save(Object.assign(entry, changes, { changed_at: Date.now() }));
  }

  /** @param {LedgerEntry} entry */
  #save(entry) {
    return this.#store.put(PREFIX + entry.delivery_id, entry).then(
      () => true,
      () => false,
    );
  }
}
