import { sleep } from "./time.js";

const PREFIX = "outbox/";
const DELAYED_AFTER_MS = 10 * 60_000;
const RETRY_MS = 2_000;
// The server's socket closes on a frame of over 32 MiB, which would then be resent for ever.
const FRAME_BYTES = 30 * 2 ** 20;
const CAPACITY_BYTES = 64 * 2 ** 20;

/** @typedef {{serial: number, queued_at: number, bytes: number, frame: Frame}} Queued */

/** Frames for the server: stored, sent one at a time in order, and kept until answered. */
export class Outbox {
  /** @type {Queued[]} */
  #queue = [];
  #serial = 0;
  /** @type {Promise<void> | null} */
  #flushing = null;
  #store;
  #link;
  #warn;
  #capacityBytes;

  /**
   * @param {Store} store
   * @param {Pick<import("./link.js").Link, "connected" | "request">} link
   * @param {(notice: string) => void} warn tells the person of anything that is lost
   */
  constructor(store, link, warn, capacityBytes = CAPACITY_BYTES) {
    this.#store = store;
    this.#link = link;
    this.#warn = warn;
    this.#capacityBytes = capacityBytes;
  }

  async load() {
    this.#queue = await this.#store.list(PREFIX);
    this.#serial = this.#queue.at(-1)?.serial ?? 0;
  }

  get messageCount() {
    return this.#queue.filter(isMessage).length;
  }

  /**
   * Queues the frame at once, and resolves when it is stored.
   * @param {Frame} frame
   */
  async add(frame) {
    const bytes = new Blob([JSON.stringify(frame)]).size;
    if (bytes > FRAME_BYTES) return this.#warn("An answer was too large to pass to the server, so nothing in it ran.");
    const queued = { serial: ++this.#serial, queued_at: Date.now(), bytes, frame };
    this.#queue.push(queued);
    const stored = this.#store.put(keyOf(queued), queued);
    this.#makeRoom();
    void this.flush();
    await stored.catch(() =>
      this.#warn("The browser's storage is full. Answers that wait for the server may be lost."),
    );
  }

  /** Resolves when everything has been answered, or the connection is lost. */
  flush() {
    this.#flushing ??= Promise.resolve().then(() => this.#sendAll());
    return this.#flushing;
  }

  async #sendAll() {
    while (this.#link.connected && this.#queue.length) {
      const queued = this.#queue[0];
      const answer = await this.#link.request(outgoing(queued));
      if (!answer || (answer.type === "error" && answer.retry)) {
        await sleep(answer ? RETRY_MS : 0);
        continue;
      }
      if (answer.type === "error") this.#warn(`The server refused something from this browser: ${answer.message}`);
      this.#remove(queued);
    }
    this.#flushing = null;
  }

  /** Old answers are dropped first: receipts and turns are small, and the server's records depend on them. */
  #makeRoom() {
    let excess = this.#queue.reduce((sum, { bytes }) => sum + bytes, -this.#capacityBytes);
    while (excess > 0) {
      const oldest = this.#queue.find(isMessage) ?? this.#queue[0];
      excess -= oldest.bytes;
      this.#remove(oldest);
      this.#warn("The server was away for so long that the oldest answers waiting for it were dropped.");
    }
  }

  /** @param {Queued} queued */
  #remove(queued) {
    this.#queue = this.#queue.filter((other) => other !== queued);
    this.#store.remove(keyOf(queued)).catch(() => {}); // A frame that stays is sent again, which is harmless.
  }
}

/** @param {Queued} queued */
function keyOf({ serial }) {
  return PREFIX + String(serial).padStart(12, "0");
}

/** @param {Queued} queued */
function isMessage({ frame }) {
  return frame.type === "browser.final_message";
}

/** @param {Queued} queued */
function outgoing(queued) {
  const late = isMessage(queued) && queued.frame.via === "stream" && Date.now() - queued.queued_at > DELAYED_AFTER_MS;
  return late ? { ...queued.frame, via: "delayed" } : queued.frame;
}
