import { cardsOf } from "../common/cards.js";
import { sites } from "../common/sites.js";

const NOTICES_KEPT = 5;
const CONSENT = "consent/";
const FINISHED = "finished/";
/** @type {Record<string, string>} */
const WALL_TEXTS = {
  login: "asks you to sign in",
  challenge: "shows a security check",
  usage_limit: "says that you have reached a usage limit",
};

/** The ways of alerting the person: the badge, notifications, and notices for the popup. */
export class Alerts {
  /** @type {string[]} */
  notices = [];
  /** @type {Set<string>} */
  #notified = new Set();
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
  }

  async load() {
    this.notices = (await this.#store.get("notices")) ?? [];
  }

  /** @param {string} notice */
  warn(notice) {
    this.#keep([...this.notices.filter((other) => other !== notice), notice].slice(-NOTICES_KEPT));
  }

  dismiss() {
    this.#keep([]);
  }

  /**
   * @param {string} platform
   * @param {string} wall
   */
  announceWall(platform, wall) {
    notify(`wall/${platform}`, "A chat is paused", `${sites[platform].label} ${WALL_TEXTS[wall]}.`);
  }

  /**
   * It does not name the chat, since the system may keep or show a notification where a title does not belong.
   * @param {number} tabId
   * @param {string} platform
   */
  announceFinished(tabId, platform) {
    notify(FINISHED + tabId, "A job is finished", `${sites[platform].label} is done. Click to go to the chat.`);
  }

  /** @param {number} tabId */
  clearFinished(tabId) {
    void chrome.notifications.clear(FINISHED + tabId);
  }

  /**
   * Shows what a notification is about: a finished job's tab, or else the popup as a page.
   * @param {string} id
   */
  async follow(id) {
    if (!id.startsWith(FINISHED)) return void chrome.tabs.create({ url: chrome.runtime.getURL("popup/popup.html") });
    void chrome.notifications.clear(id);
    const tab = await chrome.tabs.update(Number(id.slice(FINISHED.length)), { active: true }).catch(() => null);
    if (tab) await chrome.windows.update(tab.windowId, { focused: true });
  }

  /**
   * @param {LinkState} link
   * @param {Overview | null} overview
   * @param {boolean} stuck whether a chat has stopped, and needs a person
   */
  show(link, overview, stuck) {
    const cards = overview ? cardsOf(overview) : [];
    const waiting = cards.length + (overview?.more_cards ?? 0);
    const troubled = stuck || this.notices.length > 0 || Boolean(overview?.warnings.length);
    let badge = { text: "", color: "#5b6472", title: "Conductor" };
    if (waiting) badge = { text: String(waiting), color: "#b45309", title: "Conductor: approval needed" };
    else if (link !== "connected") badge = { ...badge, text: "off", title: "Conductor: not connected" };
    else if (troubled) badge = { text: "!", color: "#b91c1c", title: "Conductor: something needs a look" };
    else if (overview?.paused) badge = { ...badge, text: "II", title: "Conductor: paused" };
    void chrome.action.setBadgeText({ text: badge.text });
    void chrome.action.setBadgeBackgroundColor({ color: badge.color });
    void chrome.action.setTitle({ title: badge.title });
    if (overview) this.#notifyOf(cards);
  }

  /** @param {Card[]} cards */
  #notifyOf(cards) {
    const pending = new Set(cards.map(({ steps }) => CONSENT + steps[0].id));
    for (const id of this.#notified) if (!pending.has(id)) void chrome.notifications.clear(id);
    for (const { steps } of cards) {
      const id = CONSENT + steps[0].id;
      const title = steps.length > 1 ? `${steps[0].title}, and ${steps.length - 1} more` : steps[0].title;
      if (!this.#notified.has(id)) notify(id, "Conductor needs your approval", title);
    }
    this.#notified = pending;
  }

  /** @param {string[]} notices */
  #keep(notices) {
    this.notices = notices;
    this.#store.put("notices", notices).catch(() => {}); // The notice may itself be that storage is full.
  }
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} message
 */
function notify(id, title, message) {
  const iconUrl = chrome.runtime.getURL("icons/128.png");
  // The system may have notifications switched off; the badge still shows.
  chrome.notifications.create(id, { type: "basic", iconUrl, title, message }).catch(() => {});
}
