import { browserName } from "../common/pairing.js";
import { sleep, within } from "./time.js";

const KEY = "upgrade";
const LOOK_MS = 2_000;

/** Reloads the extension when a server has written a newer version into its folder. */
export class Upgrade {
  /** Whether a reload is due, and is waiting for every chat to be idle. */
  waiting = false;
  #store;
  #tabs;
  #isSending;

  /**
   * @param {Store} store
   * @param {import("./tabs.js").Tabs} tabs
   * @param {() => boolean} isSending
   */
  constructor(store, tabs, isSending) {
    this.#store = store;
    this.#tabs = tabs;
    this.#isSending = isSending;
  }

  /** Reloading the extension has cut the open tabs off from it, so they are reloaded too. */
  async finish() {
    const { version, tab_ids = [] } = (await this.#store.get(KEY)) ?? {};
    if (!tab_ids.length) return;
    await this.#store.put(KEY, { version });
    for (const { id } of await this.#tabs.onSites()) if (id && tab_ids.includes(id)) await this.#tabs.reload(id);
  }

  /**
   * Reloads once for each version in the folder, so a reload that changes nothing is not repeated.
   * @param {() => unknown} onWaiting
   */
  async begin(onWaiting) {
    // Outside developer mode, which an extension cannot see, Chromium disables an unpacked one that reloads itself.
    if (browserName() !== "Firefox") return;
    const manifest = await (await fetch(chrome.runtime.getURL("manifest.json"), { cache: "no-store" })).json();
    const tried = (await this.#store.get(KEY))?.version;
    if (this.waiting || [chrome.runtime.getManifest().version, tried].includes(manifest.version)) return;
    this.waiting = true;
    onWaiting();
    do await sleep(LOOK_MS);
    while (!(await this.#isQuiet()));
    await this.#store.put(KEY, { version: manifest.version, tab_ids: this.#tabs.all().map(({ id }) => id) });
    chrome.runtime.reload();
  }

  /**
   * What the popup says when the server is of another version.
   * @param {string | null} serverVersion
   */
  advice(serverVersion) {
    const { version } = chrome.runtime.getManifest();
    if (this.waiting) {
      return "Conductor has been upgraded. The extension and its chat tabs reload once no chat is busy or has a draft.";
    }
    if (!serverVersion || serverVersion === version) return "";
    const remedy =
      version.localeCompare(serverVersion, "en", { numeric: true }) > 0
        ? "Upgrade the server, and restart it."
        : "Reload the extension, with `conductor browser` or on the extensions page, and then your chat tabs.";
    return `This extension is version ${version}, and the server is ${serverVersion}. ${remedy}`;
  }

  /** Whether reloading would lose nothing. A chat that has turns but no id cannot be opened again. */
  async #isQuiet() {
    const idle = this.#tabs.all().map(({ id, chat, turn_at }) => {
      return (chat.conversation_id || !turn_at) && within(this.#tabs.ask(id, { type: "isIdle" }), LOOK_MS, false);
    });
    return (await Promise.all(idle)).every(Boolean) && !this.#isSending();
  }
}
