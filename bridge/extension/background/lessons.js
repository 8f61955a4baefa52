// "Add this site", from the person's click in the popup to the site's check. The popup closes along the way, and the
// background may be stopped, so the lesson is kept in the session's storage.
import { callApi, overviewOf } from "../common/api.js";
import { originPattern, releasePatterns } from "../common/sites.js";
import { store } from "../common/store.js";
import { sleep } from "./time.js";

const KEY = "lesson";
const SCRIPTS = ["selectors", "transcript", "buttons", "banner", "lesson"].map((name) => `/adding/${name}.js`);
// The browser does not say that the person has refused a host. A grant after this long was for something else.
const GRANT_MS = 5 * 60_000;
const LOOK_MS = 500;
const RECONNECT_MS = 30_000;

/**
 * @typedef {object} Lesson
 * @property {string} origin
 * @property {string} name what the person calls the site
 * @property {string | null} replaces the added site that is being learned again
 * @property {number} asked_in the person's tab
 * @property {number} asked_at
 * @property {number} [tab_id] the copy of it in which the page is learned
 */

/** @returns {Promise<Lesson | undefined>} */
export async function currentLesson() {
  return /** @type {Lesson | undefined} */ ((await chrome.storage.session.get(KEY))[KEY]);
}

export class Lessons {
  /** One step at a time. @type {Promise<unknown>} */
  #steps = Promise.resolve();
  #link;
  #app;

  /**
   * @param {import("./link.js").Link} link
   * @param {{followSites(): Promise<unknown>, configure(settings: SiteSettings): Promise<unknown>, warn(notice: string): void}} app
   */
  constructor(link, app) {
    this.#link = link;
    this.#app = app;
  }

  /** @template T @param {() => Promise<T>} step */
  #inTurn(step) {
    const result = this.#steps.then(step);
    this.#steps = result.catch(() => {});
    return result;
  }

  /** @param {Omit<Lesson, "asked_at">} asked The popup asks the browser for the host at the same time. */
  async begin(asked) {
    await this.#inTurn(async () => {
      const earlier = await currentLesson();
      await chrome.storage.session.set({ [KEY]: { ...asked, asked_at: Date.now() } });
      if (earlier && originPattern(earlier.origin) !== originPattern(asked.origin)) await this.#release(earlier);
    });
    await this.openIfGranted();
  }

  /** The observers must be in a page from its start. A copy of the tab gets them, and the person's own loses nothing. */
  openIfGranted() {
    return this.#inTurn(async () => {
      const lesson = await currentLesson();
      if (!lesson || lesson.tab_id !== undefined || Date.now() - lesson.asked_at > GRANT_MS) return;
      if (!(await chrome.permissions.contains({ origins: [originPattern(lesson.origin)] }))) return;
      try {
        await this.#submit(lesson, { dry_run: true });
        await this.#app.followSites();
        const copy = await chrome.tabs.duplicate(lesson.asked_in);
        await chrome.storage.session.set({ [KEY]: { ...lesson, tab_id: copy?.id } });
      } catch (error) {
        this.#app.warn(`${lesson.origin} was not added. ${/** @type {Error} */ (error).message}`);
        await this.#end(lesson);
      }
    });
  }

  /** @param {chrome.runtime.MessageSender} sender @returns {Promise<Lesson | null>} the lesson, if this is its page */
  async of({ tab, url, frameId }) {
    const lesson = await this.#inTurn(currentLesson);
    return lesson && tab && lesson.tab_id === tab.id && !frameId && url?.startsWith(`${lesson.origin}/`) ? lesson : null;
  }

  /** @param {number} tabId one whose page has just begun to load */
  async teachIn(tabId) {
    const wires = await (await fetch(chrome.runtime.getURL("adding/wires.json"))).json();
    await chrome.scripting.executeScript({ target: { tabId }, files: ["/adding/scripts.js", ...SCRIPTS] });
    await chrome.tabs.sendMessage(tabId, { type: "lessonBegins", wires });
  }

  /**
   * Stores the site, and starts its check.
   * @param {Lesson} lesson
   * @param {object} findings
   */
  async learned(lesson, findings) {
    try {
      const site = await this.#submit(lesson, findings);
      await this.#app.configure((await this.#overview()).sites);
      await this.#app.followSites(); // The server's own news may have come first, and still be under way.
      void this.#check(site, /** @type {number} */ (lesson.tab_id));
      return { added: true };
    } catch (error) {
      return { problem: /** @type {Error} */ (error).message };
    } finally {
      await this.cancel(lesson.tab_id);
    }
  }

  /** @param {number | undefined} tabId Ends the lesson only if it is in this tab. */
  cancel(tabId) {
    return this.#inTurn(async () => {
      const lesson = await currentLesson();
      if (lesson && lesson.tab_id === tabId) await this.#end(lesson);
    });
  }

  /** @param {Lesson} lesson */
  async #end(lesson) {
    await chrome.storage.session.remove(KEY);
    await this.#release(lesson);
  }

  /** @param {Lesson} lesson */
  async #release({ origin }) {
    await releasePatterns([originPattern(origin)]);
    await this.#app.followSites();
  }

  get #pairing() {
    if (!this.#link.pairing) throw new Error("This browser is not paired with a server.");
    return this.#link.pairing;
  }

  #overview() {
    return overviewOf(this.#pairing, null);
  }

  /** The origin and the name are the person's, whatever the page's script says. @param {Lesson} lesson @param {object} findings */
  #submit({ origin, name, replaces }, findings) {
    return callApi(this.#pairing, "POST", "/added-sites", { ...findings, url: origin, name, replaces });
  }

  /** @param {{platform: string, label: string, reads: string}} site @param {number} tabId */
  async #check({ platform, label, reads }, tabId) {
    const added = `${label} is added, and is read from the ${reads}.`;
    /** @param {string} text */
    const tell = (text) => chrome.tabs.sendMessage(tabId, { type: "lessonNews", text: `${added} ${text}` }).catch(() => {});
    await tell("Its check is running in another tab.");
    try {
      // The server learns of a browser's new site when it connects again.
      for (let ms = 0; ms < RECONNECT_MS && !this.#link.hasListed(platform); ms += LOOK_MS) await sleep(LOOK_MS);
      const client_id = await store.get("client_id");
      /** @type {SiteCheck | undefined} */
      let check = await callApi(this.#pairing, "POST", `/sites/${platform}/checks`, { client_id });
      const id = check?.id;
      while (check?.id === id && check?.state === "running") {
        await sleep(LOOK_MS);
        check = (await this.#overview()).checks?.[platform];
      }
      const failed = check?.stages.find(({ outcome }) => outcome === "failed");
      if (check?.id !== id) await tell("Its check was stopped.");
      else await tell(failed ? `Its check failed at “${failed.label}”. ${failed.note}` : "It has passed its check.");
    } catch (error) {
      await tell(`Check it from the popup. ${/** @type {Error} */ (error).message}`);
    }
  }
}
