import { callApi } from "../common/api.js";
import { sameChat } from "./chats.js";
import { within } from "./time.js";

const ANSWER_MS = 2_000;
const TITLE_CHARACTERS = 1_000;
const FINISHED = "finished";

/** Tells each tab its chat's status. For connected chats, passes their titles on and says when a job is finished. */
export class Statuses {
  /** @type {Map<number, string>} by binding, the title that the server was last given */
  #titles = new Map();
  /** One overview at a time, so that a job is announced once. */
  #followed = Promise.resolve();
  #tabs;
  #alerts;

  /**
   * @param {import("./tabs.js").Tabs} tabs
   * @param {import("./alerts.js").Alerts} alerts
   */
  constructor(tabs, alerts) {
    this.#tabs = tabs;
    this.#alerts = alerts;
  }

  /**
   * @param {Overview | null} overview null when the server cannot be reached
   * @param {Pairing | null} pairing
   */
  follow(overview, pairing) {
    const connected = overview?.connected_chats ?? [];
    /** @type {Promise<TabAnswer>[]} */
    const answers = [];
    for (const { id, chat: shown } of this.#tabs.all()) {
      const chat = connected.find((other) => sameChat(other, shown));
      const status = overview || !pairing ? (chat?.status ?? null) : "offline";
      const asked = this.#tabs.ask(id, { type: "status", chat: shown, status, reason: chat?.reason ?? "" });
      // A tab that does not answer is frozen, which only a hidden one is.
      if (chat) answers.push(within(asked, ANSWER_MS, null).then((answer) => ({ hidden: true, ...answer, id, chat })));
    }
    if (!overview || !pairing) return;
    const next = async () => this.#take(connected, await Promise.all(answers), pairing);
    this.#followed = this.#followed.then(next, next);
  }

  /**
   * @param {ChatStatus[]} connected
   * @param {TabAnswer[]} answers
   * @param {Pairing} pairing
   */
  async #take(connected, answers, pairing) {
    // Stored, since the browser may stop the background in the middle of a job.
    const before = /** @type {Record<number, number | null>} */ (
      (await chrome.storage.session.get(FINISHED))[FINISHED] ?? {}
    );
    const finished = Object.fromEntries(connected.map((chat) => [chat.binding, chat.finished_message]));
    await chrome.storage.session.set({ [FINISHED]: finished });
    for (const chat of connected) {
      const own = answers.filter((answer) => answer.chat === chat);
      const newest = own.find(({ id }) => id === this.#tabs.showing(chat)?.id);
      if (!newest) continue;
      // A job that was finished before this browser knew of its chat is no news.
      const isNews = chat.binding in before && before[chat.binding] !== chat.finished_message;
      const isUnseen = chat.finished_message && own.every(({ hidden }) => hidden);
      if (!isUnseen) for (const { id } of own) this.#alerts.clearFinished(id);
      else if (isNews) this.#alerts.announceFinished(newest.id, chat.platform);
      if (newest.title) await this.#passTitle(pairing, chat.binding, newest.title);
    }
  }

  /**
   * @param {Pairing} pairing
   * @param {number} binding
   * @param {string} title
   */
  async #passTitle(pairing, binding, title) {
    if (this.#titles.get(binding) === title) return;
    const body = { title: [...title].slice(0, TITLE_CHARACTERS).join("") };
    await callApi(pairing, "PUT", `/bindings/${binding}/title`, body).then(
      () => this.#titles.set(binding, title),
      () => {}, // The next look at the server tries again.
    );
  }
}

/** @typedef {{id: number, chat: ChatStatus, hidden: boolean, title?: string | null}} TabAnswer */
