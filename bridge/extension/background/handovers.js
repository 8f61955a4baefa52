// Opens the new chat of a handover, waits until it can take text, has the binding moved, and inserts the primer.
import { callApi } from "../common/api.js";
import { rememberPrimer } from "../common/primers.js";
import { sites, usualOrigin } from "../common/sites.js";
import { store } from "../common/store.js";
import { sleep } from "./time.js";

const LOOK_MS = 500;
const NO_TEXT = "The new chat is connected, but its message box took no text. Choose “Send the primer again” there.";

export class Handovers {
  /** @type {Set<number>} the requests that are still open on the server */
  #wanted = new Set();
  /** @type {Set<number>} */
  #begun = new Set();
  #tabs;
  #announce;
  #warn;

  /**
   * @param {import("./tabs.js").Tabs} tabs
   * @param {(tab: ChatTab) => Promise<void>} announce
   * @param {(notice: string) => void} warn
   */
  constructor(tabs, announce, warn) {
    this.#tabs = tabs;
    this.#announce = announce;
    this.#warn = warn;
  }

  /**
   * @param {HandoverRequest[]} requests of every browser that has this token
   * @param {Pairing} pairing
   */
  async follow(requests, pairing) {
    const me = requests.length > 0 && (await store.get("client_id"));
    const mine = requests.filter(({ client_id }) => client_id === me);
    this.#wanted = new Set(mine.map(({ id }) => id));
    for (const request of mine.filter(({ id }) => !this.#begun.has(id))) {
      this.#begun.add(request.id);
      this.#carryOut(request, pairing).catch((error) => {
        this.#warn(`The handover failed. ${error.message}`);
        void this.#withdraw(request, pairing);
      });
    }
  }

  /**
   * The person may have to sign in first. If they close the tab instead, the old chat stays connected.
   * @param {HandoverRequest} request
   * @param {Pairing} pairing
   */
  async #carryOut(request, pairing) {
    const tabId = await this.#tabFor(request);
    while (this.#wanted.has(request.id)) {
      if (!(await chrome.tabs.get(tabId).catch(() => null))) return this.#withdraw(request, pairing);
      const view = await this.#tabs.ask(tabId, { type: "describeIfNew" });
      const isReady = view?.chat.platform === request.platform && this.#wanted.has(request.id);
      if (isReady && (await this.#move(request, await this.#tabs.note(tabId, view), pairing))) return;
      await sleep(LOOK_MS);
    }
  }

  /**
   * A background that was stopped meanwhile goes on in the tab that it had opened.
   * @param {HandoverRequest} request
   * @returns {Promise<number>}
   */
  async #tabFor({ id, platform }) {
    const key = `handover/${id}`;
    const opened = /** @type {number | undefined} */ ((await chrome.storage.session.get(key))[key]);
    if (opened !== undefined) return opened;
    const site = sites[platform];
    const tab = await chrome.tabs.create({ url: (await usualOrigin(site)) + site.newChatPath(null) });
    await chrome.storage.session.set({ [key]: tab.id });
    return /** @type {number} */ (tab.id);
  }

  /**
   * @param {HandoverRequest} request
   * @param {ChatTab} tab
   * @param {Pairing} pairing
   * @returns {Promise<boolean>} false while a step that the old chat has started since the request is running
   */
  async #move(request, tab, pairing) {
    const address = { ...tab.chat, principal: tab.principal ?? undefined };
    const binding = await callApi(pairing, "POST", routeOf(request), address).catch((refusal) => {
      if (refusal.cause !== "step_running") throw refusal;
    });
    if (!binding) return false;
    await rememberPrimer(binding.id, binding.primer_contents);
    await this.#announce(tab);
    if (!(await this.#tabs.ask(tab.id, { type: "prime", chat: tab.chat, text: binding.primer }))) this.#warn(NO_TEXT);
    return true;
  }

  /**
   * @param {HandoverRequest} request
   * @param {Pairing} pairing
   */
  async #withdraw(request, pairing) {
    // One that cannot be withdrawn now expires by itself.
    if (this.#wanted.has(request.id)) await callApi(pairing, "DELETE", routeOf(request)).catch(() => {});
  }
}

/** @param {HandoverRequest} request */
function routeOf({ binding }) {
  return `/bindings/${binding}/handover`;
}
