// What the popup may ask. It calls the REST API itself.
import { siteAt } from "../common/sites.js";
import { announce, alerts, lessons, link, outbox, refresh, tabs, upgrade } from "./app.js";

/** @type {Record<string, (message: any) => Promise<unknown>>} */
export const popupRequests = {
  /** @returns {Promise<LocalStatus>} */
  async status({ tab_id }) {
    const candidates = (await tabs.onSites()).sort((a, b) => (b.lastAccessed ?? 0) - (a.lastAccessed ?? 0));
    const { id, url } = candidates.find((candidate) => tab_id === null || candidate.id === tab_id) ?? {};
    const site = siteAt(url);
    const shown = id === undefined ? null : await tabs.describe(id);
    return {
      link: link.state,
      cause: link.cause,
      advice: upgrade.advice(link.connected ? link.serverVersion : null),
      url: link.pairing?.url ?? null,
      queued: outbox.messageCount,
      notices: alerts.notices,
      tab:
        site && id !== undefined
          ? { id, platform: site.platform, chat: shown?.chat ?? null, principal: shown?.principal ?? null }
          : null,
    };
  },

  async prime({ tab_id, chat, text }) {
    const tab = await tabs.describe(tab_id);
    if (tab) await announce(tab);
    return tabs.ask(tab_id, { type: "prime", chat, text });
  },

  beginLesson: ({ asked_in, origin, name, replaces }) => lessons.begin({ asked_in, origin, name, replaces }),

  refuseLesson: () => lessons.cancel(undefined),

  async reconnect() {
    link.reconnect();
  },

  async dismiss() {
    alerts.dismiss();
    void refresh();
  },
};
