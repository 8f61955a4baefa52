import { chatOf, sameChat } from "./chats.js";
import { finalMessage } from "./relay.js";

// Opening a chat and loading its history takes seconds. Past this, a repeated request starts afresh.
const LOADING_MS = 30_000;

/** @typedef {Chat & {delivery_id: string, marker: string}} Wanted */

/** Finds, in a chat's history, the answer to a turn that Conductor sent and whose stream nobody saw end. */
export class Recovery {
  /** @type {Map<string, Wanted & {asked_at: number}>} */
  #wanted = new Map();
  #tabs;
  #outbox;

  /**
   * @param {import("./tabs.js").Tabs} tabs
   * @param {Pick<import("./outbox.js").Outbox, "add">} outbox
   */
  constructor(tabs, outbox) {
    this.#tabs = tabs;
    this.#outbox = outbox;
  }

  /** @param {Wanted} wanted */
  async begin(wanted) {
    const tab = this.#tabs.showing(wanted);
    const earlier = this.#wanted.get(wanted.delivery_id);
    if (!tab && earlier && Date.now() - earlier.asked_at < LOADING_MS) return;
    this.#wanted.set(wanted.delivery_id, { ...wanted, asked_at: Date.now() });
    /** @type {{answer: Answer | null, reload: boolean} | null} */
    const recalled = tab ? await this.#tabs.ask(tab.id, { type: "recall", marker: wanted.marker }) : null;
    if (!tab || !recalled) {
      if (wanted.conversation_id) await this.#tabs.open(chatOf(wanted), null);
    } else if (recalled.answer) {
      await this.#relay(wanted, tab.chat, tab, recalled.answer);
    } else if (recalled.reload) {
      await this.#tabs.reload(tab.id);
    }
  }

  /**
   * @param {HistoryEvent} history
   * @param {Chat} chat
   * @param {ChatTab} tab
   */
  async search({ turns }, chat, tab) {
    for (const wanted of this.#wanted.values()) {
      const answer = turns.find(({ markers }) => markers.includes(wanted.marker))?.answer;
      const isItsChat = wanted.conversation_id ? sameChat(wanted, chat) : wanted.platform === chat.platform;
      if (answer && isItsChat) await this.#relay(wanted, chat, tab, answer);
    }
  }

  /**
   * @param {Wanted} wanted
   * @param {Chat} chat
   * @param {ChatTab} tab
   * @param {Answer} answer
   */
  async #relay({ delivery_id, page_key }, chat, tab, answer) {
    if (!this.#wanted.delete(delivery_id)) return;
    const named = { ...chat, page_key: page_key ?? chat.page_key };
    await this.#outbox.add({ ...finalMessage(named, tab, answer, "history"), delivery_id });
  }
}
