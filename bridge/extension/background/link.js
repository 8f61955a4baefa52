import { knock, whyUnanswered } from "../common/api.js";
import { browserName, loadPairing } from "../common/pairing.js";
import { sites } from "../common/sites.js";
import { store } from "../common/store.js";
import { within } from "./time.js";

const FEATURES = ["withdraw", "recover", "changed", "verdicts", "long_turns", "handover"];
const UNAUTHORIZED = 4401;
const OTHER_PROTOCOL = 4426;
const ANSWER_MS = 30_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3_000;
const REFUSED_RETRY_MS = 30_000;

/** The WebSocket to the server: says hello, matches answers to frames, and reconnects for ever. */
export class Link {
  /** @type {LinkState} */
  state = "offline";
  /** Why there is no connection, when more is known than the state says. */
  cause = "";
  /** @type {string | null} */
  serverVersion = null;
  /** @type {Pairing | null} */
  pairing = null;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<string, (answer: Frame | null) => void>} */
  #waiting = new Map();
  #retryMs = FIRST_RETRY_MS;
  #retryNow = () => {};
  #listener;
  /** The sites that the last hello listed. */
  #platforms = "";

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
      this.#enter(...(await this.#session()));
      await within(hurried, ["refused", "incompatible"].includes(this.state) ? REFUSED_RETRY_MS : this.#retryMs, null);
      this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    }
  }

  /** Starts again at once, with whatever the pairing now is. */
  reconnect() {
    this.#retryNow();
    this.#socket?.close();
  }

  /** @param {string} platform */
  hasListed(platform) {
    return this.connected && this.#platforms.split(",").includes(platform);
  }

  /** The server learns of a browser's sites only from its hello. */
  followSites() {
    if (this.#socket && this.#platforms !== Object.keys(sites).join()) this.reconnect();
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

  /** @returns {Promise<[state: LinkState, cause?: string]>} the state that the connection's end leaves */
  async #session() {
    const pairing = (this.pairing = await loadPairing());
    if (!pairing) return ["unpaired"];
    try {
      // Firefox delays each WebSocket after a failed one, by up to a minute, so a plain request goes first.
      await knock(pairing.url);
    } catch (error) {
      return ["offline", await whyUnanswered(pairing.url, /** @type {Error} */ (error))];
    }
    const hello = await helloFrame(pairing);
    this.#platforms = hello.platforms.join();
    const socket = (this.#socket = new WebSocket(`${pairing.url.replace(/^http/, "ws")}/ws/browser/`));
    let cause = `${pairing.url} answers, but refuses the WebSocket. Check any proxy, and CONDUCTOR_ALLOWED_HOSTS.`;
    const unanswered = setTimeout(() => {
      if (this.connected) return;
      cause = `The greeting to ${pairing.url} timed out. The server may be frozen or overloaded.`;
      socket.close();
    }, ANSWER_MS);
    socket.onopen = () => {
      cause = "";
      socket.send(JSON.stringify(hello));
    };
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (frame.type === "error" && !this.connected) cause = frame.message;
      else this.#receive(frame);
    };
    /** @type {CloseEvent} */
    const closed = await new Promise((resolve) => (socket.onclose = resolve));
    clearTimeout(unanswered);
    this.#socket = null;
    for (const resolve of this.#waiting.values()) resolve(null);
    if (closed.code === UNAUTHORIZED) return ["refused"];
    return [closed.code === OTHER_PROTOCOL ? "incompatible" : "offline", cause];
  }

  /** @param {Frame} frame */
  #receive(frame) {
    const resolve = this.#waiting.get(frame.ref);
    if (resolve) return resolve(frame);
    this.#listener.onFrame(frame);
    if (frame.type === "hello_ack") {
      this.#retryMs = FIRST_RETRY_MS;
      this.serverVersion = frame.version ?? null;
      this.#enter("connected");
    }
  }

  /** @param {LinkState} state */
  #enter(state, cause = "") {
    if (state === this.state && cause === this.cause) return;
    this.state = state;
    this.cause = cause;
    this.#listener.onState();
  }
}

/** @param {Pairing} pairing */
async function helloFrame({ token }) {
  let clientId = await store.get("client_id");
  if (!clientId) await store.put("client_id", (clientId = crypto.randomUUID()));
  const { version } = chrome.runtime.getManifest();
  const abilities = { features: FEATURES, platforms: Object.keys(sites) };
  return { type: "hello", protocol: 1, token, client_id: clientId, name: browserName(), version, ...abilities };
}
