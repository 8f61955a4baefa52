import { matchPatterns, siteAt, sites, usualOrigin } from "../common/sites.js";
import { sameChat } from "./chats.js";
import { sha256 } from "./digest.js";
import { within } from "./time.js";

const DESCRIBE_MS = 2_000;

/** The tabs whose content script has reported, and the chat that each shows. */
export class Tabs {
  /** @type {Map<number, ChatTab>} */
  #tabs = new Map();
  /** @type {Promise<unknown>} */
  #opening = Promise.resolve();

  all() {
    return [...this.#tabs.values()];
  }

  /** Every tab on one of the sites, with a content script or without. */
  async onSites() {
    const found = await chrome.tabs.query({ url: Object.values(sites).flatMap(matchPatterns) });
    return found.filter(({ url }) => siteAt(url));
  }

  /** Finds the chats again after the background has been stopped. */
  async discover() {
    await Promise.all((await this.onSites()).map(({ id }) => id !== undefined && this.describe(id)));
  }

  /** @param {number} id */
  async describe(id) {
    const view = await within(this.ask(id, { type: "describe" }), DESCRIBE_MS, null);
    return view ? this.note(id, view) : (this.#tabs.get(id) ?? null);
  }

  /**
   * Of several tabs on one chat, only the one with the latest turn is sure to show its newest branch.
   * @param {Chat} chat
   * @returns {ChatTab | undefined}
   */
  showing(chat) {
    return this.all()
      .filter((tab) => sameChat(tab.chat, chat))
      .sort((a, b) => b.turn_at - a.turn_at || b.loaded_at - a.loaded_at)[0];
  }

  /**
   * @param {number} id
   * @param {TabView} view
   */
  async note(id, { account, ...view }) {
    const principal = account ? await sha256(`${view.chat.platform}:${account}`) : null;
    const before = this.#tabs.get(id);
    const tab = { ...view, id, principal };
    this.#tabs.set(id, tab);
    if (JSON.stringify([before?.chat, before?.path]) !== JSON.stringify([tab.chat, tab.path])) {
      await chrome.storage.session.set({ [`tab/${id}`]: { chat: tab.chat, path: tab.path } });
    }
    return tab;
  }

  /**
   * The page key that a newly loaded page takes over: the tab's earlier one, if it shows the same chat as before or
   * the new chat that `open` opened in it.
   * @param {number} id
   * @param {Chat} chat
   * @param {string} path
   * @returns {Promise<string | null>}
   */
  async inheritedKey(id, chat, path) {
    this.#tabs.delete(id);
    await this.#opening;
    const key = `tab/${id}`;
    const before = /** @type {{chat: Chat, path?: string} | undefined} */ (
      (await chrome.storage.session.get(key))[key]
    );
    if (before?.chat.platform !== chat.platform || before.chat.conversation_id !== chat.conversation_id) return null;
    return chat.conversation_id || (before.path ?? path) === path ? (before.chat.page_key ?? null) : null;
  }

  /** @param {number} id */
  async forget(id) {
    this.#tabs.delete(id);
    await chrome.storage.session.remove([`tab/${id}`, `unseen/${id}`]);
  }

  /**
   * Opens a chat behind the person's own tabs.
   * @param {Chat} chat
   * @param {string | null} model
   */
  async open(chat, model) {
    const site = sites[chat.platform];
    const path = chat.conversation_id ? site?.chatPath(chat.conversation_id) : site?.newChatPath(model);
    if (!path) return; // The delivery stays held until the person opens the chat.
    const opened = usualOrigin(site)
      .then((origin) => chrome.tabs.create({ url: origin + path, active: false }))
      .then(({ id }) => chrome.storage.session.set({ [`tab/${id}`]: { chat }, [`unseen/${id}`]: true }));
    this.#opening = opened.catch(() => {}); // With no window to open it in, the delivery stays held.
    await this.#opening;
  }

  /** @param {number} id a tab that the person has looked at, and which is theirs from now on */
  async noteSeen(id) {
    await chrome.storage.session.remove(`unseen/${id}`);
  }

  /**
   * Closes the idle tabs that `open` opened on these chats, unless the person has looked at them.
   * @param {Chat[]} chats
   */
  async closeUnseen(chats) {
    for (const { id } of this.all().filter(({ chat }) => chats.some((other) => sameChat(other, chat)))) {
      const key = `unseen/${id}`;
      if (!(await within(this.ask(id, { type: "isIdle" }), DESCRIBE_MS, null))) continue;
      if ((await chrome.storage.session.get(key))[key]) await chrome.tabs.remove(id).catch(() => {}); // Already gone.
    }
  }

  /** @param {number} id */
  async reload(id) {
    await chrome.tabs.reload(id).catch(() => this.#tabs.delete(id));
  }

  /**
   * Keeps the browser from unloading a tab in the middle of a job.
   * @param {number} id
   */
  keepLoaded(id) {
    chrome.tabs.update(id, { autoDiscardable: false }).catch(() => {});
  }

  /**
   * Keeps the browser from freezing the tabs that show these chats, and lets it freeze the others.
   * @param {Chat[]} chats
   */
  keepAwake(chats) {
    for (const { id, chat } of this.all()) {
      const awake = chats.some((other) => sameChat(other, chat));
      if (awake) this.keepLoaded(id);
      void this.ask(id, { type: "stayAwake", awake });
    }
  }

  /**
   * @param {number} id
   * @param {Frame} message
   * @returns {Promise<any>} the content script's answer, or null when its page is gone
   */
  async ask(id, message) {
    const asked = this.#tabs.get(id);
    try {
      return (await chrome.tabs.sendMessage(id, message)) ?? null;
    } catch {
      if (this.#tabs.get(id)?.loaded_at === asked?.loaded_at) this.#tabs.delete(id);
      return null;
    }
  }
}
