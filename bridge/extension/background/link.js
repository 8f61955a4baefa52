import { browserName, loadPairing } from "../common/pairing.js";
import { store } from "../common/store.js";
import { within } from "./time.js";

const FEATURES = ["withdraw", "recover", "changed"];
const UNAUTHORIZED = 4401;
const ANSWER_MS = 30_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3_000;
const REFUSED_RETRY_MS = 30_000;

/** The WebSocket to the server: says hello, matches answers to frames, and reconnects for ever. */
export class Link {
  /** @type {LinkState} */
  state = "offline";
  /** @type {Pairing | null} */
  pairing = null;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<string, (answer: Frame | null) => void>} */
  #waiting = new Map();
  #retryMs = FIRST_RETRY_MS;
  #retryNow = () => {};
  #listener;

  /** @param {{onFrame(frame: Frame): void, onState(): void}} listener */
  constructor(listener) {
    this.#listener = listener;
  }

  get connected() {
    return this.state === "connected";
  }

  async run() {
    for (;;) {
      const hurried = new Promise((resolve) => (this.#retryNow = () => resolve(null)));
      this.#enter(await this.#session());
      await within(hurried, this.state === "refused" ? REFUSED_RETRY_MS : this.#retryMs, null);
      this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    }
  }

  /** Starts again at once, with whatever the pairing now is. */
  reconnect() {
    this.#retryNow();
    this.#socket?.close();
  }

  /**
   * @param {Frame} frame
   * @returns {Promise<Frame | null>} the answer, or null when the connection was lost first
   */
  async request(frame) {
    const socket = this.#socket;
    if (!socket || !this.connected) return null;
    const ref = crypto.randomUUID();
    /** @type {Promise<Frame | null>} */
    const answered = new Promise((resolve) => this.#waiting.set(ref, resolve));
    socket.send(JSON.stringify({ ...frame, ref }));
    const answer = await within(answered, ANSWER_MS, null);
    this.#waiting.delete(ref);
    if (!answer) socket.close();
    return answer;
  }

  /** @returns {Promise<LinkState>} the state that the connection's end leaves */
  async #session() {
    const pairing = (this.pairing = await loadPairing());
    if (!pairing) return "unpaired";
    if (!(await isListening(pairing.url))) return "offline";
    const hello = await helloFrame(pairing);
    const socket = (this.#socket = new WebSocket(`${pairing.url.replace(/^http/, "ws")}/ws/browser/`));
    const unanswered = setTimeout(() => this.connected || socket.close(), ANSWER_MS);
    socket.onopen = () => socket.send(JSON.stringify(hello));
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    /** @type {CloseEvent} */
    const closed = await new Promise((resolve) => (socket.onclose = resolve));
    clearTimeout(unanswered);
    this.#socket = null;
    for (const resolve of this.#waiting.values()) resolve(null);
    return closed.code === UNAUTHORIZED ? "refused" : "offline";
  }

  /** @param {Frame} frame */
  #receive(frame) {
    const resolve = this.#waiting.get(frame.ref);
    if (resolve) return resolve(frame);
    this.#listener.onFrame(frame);
    if (frame.type === "hello_ack") {
      this.#retryMs = FIRST_RETRY_MS;
      this.#enter("connected");
    }
  }

  /** @param {LinkState} state */
  #enter(state) {
    if (state === this.state) return;
    this.state = state;
    this.#listener.onState();
  }
}

/**
 * Firefox delays each WebSocket after a failed one, by up to a minute, so a plain request goes first.
 * @param {string} url
 */
function isListening(url) {
  const signal = AbortSignal.timeout(LONGEST_RETRY_MS);
  return fetch(`${url}/healthz`, { mode: "no-cors", cache: "no-store", credentials: "omit", signal }).then(
    () => true,
    () => false,
  );
}

/** @param {Pairing} pairing */
async function helloFrame({ token }) {
  let clientId = await store.get("client_id");
  if (!clientId) await store.put("client_id", (clientId = crypto.randomUUID()));
  const { version } = chrome.runtime.getManifest();
  return { type: "hello", protocol: 1, token, client_id: clientId, name: browserName(), version, features: FEATURES };
}
