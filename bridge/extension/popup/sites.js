// The card about the sites: what is known of each, and checking one.
import { grantedPatterns, matchPatterns, sites } from "../common/sites.js";
import { store } from "../common/store.js";
import { removeButton } from "./adding.js";
import { button, el, heading, note, pill } from "./elements.js";
import { api } from "./requests.js";
import { evidenceOf, otherSites, switchOffButton } from "./switches.js";

const TONES = { passed: "good", failed: "bad", running: "warn", not_tried: "" };

/** @type {Set<string>} the platforms whose row is unfolded, kept here so that a redraw does not fold it */
const unfolded = new Set();

/** @returns {Promise<string[]>} the platforms to which the person has withheld access */
export async function withheldSites() {
  const all = Object.values(sites);
  const granted = await Promise.all(all.map(grantedPatterns));
  return all.filter((site, index) => granted[index].length < matchPatterns(site).length).map(({ platform }) => platform);
}

/**
 * @param {Pick<Overview, "warnings" | "alterations" | "failures" | "checks" | "budgets">} overview
 * @param {string[]} withheld
 */
export function sitesCard({ warnings, alterations = {}, failures = {}, checks = {}, budgets = {} }, withheld) {
  const origins = withheld.flatMap((platform) => matchPatterns(sites[platform]));
  const rows = Object.values(sites).map((site) => {
    const unreadable = warnings.some(({ platform }) => platform === site.platform);
    const fault = unreadable ? "unreadable" : Object.hasOwn(failures, site.platform) ? "failing" : "";
    const trouble = withheld.includes(site.platform) ? "no access" : fault;
    return siteRow(site, checks[site.platform], trouble, budgets[site.platform]?.text);
  });
  return el(
    "section",
    { class: "card" },
    heading("Sites"),
    el("div", {}, ...rows, otherSites()),
    ...[...warnings.map(({ text }) => text), ...Object.values(alterations)].map((text) => note("warn", text)),
    ...Object.entries(failures).map(([platform, found]) =>
      note("warn", `${sites[platform]?.label ?? platform}: ${found.join(" ")} Mend that on the console's Sites page.`),
    ),
    ...Object.entries(budgets)
      .filter(([platform, { learned_characters }]) => learned_characters && platform in sites)
      .map(([platform, { text }]) => loweredBudget(platform, text)),
    origins.length > 0 &&
      note(
        "bad",
        "The browser keeps Conductor off some sites.",
        button("Allow", () => chrome.permissions.request({ origins })),
      ),
  );
}

/**
 * @param {SiteControls} site
 * @param {SiteCheck | undefined} check
 * @param {string} trouble
 * @param {string | undefined} budget
 */
function siteRow(site, check, trouble, budget) {
  const { platform, label } = site;
  const state = pill(trouble ? "warn" : TONES[check?.state ?? "not_tried"], `${label}: ${trouble || summaryOf(check)}`);
  const row = el(
    "details",
    { class: "site", "data-site": platform },
    el("summary", { class: "row", "data-key": platform }, state, el("span", { class: "muted" }, "Check…")),
    el(
      "div",
      { class: "stack" },
      el("p", { class: "muted" }, evidenceOf(site)),
      budget && el("p", { class: "muted" }, budget),
      ...(check?.stages ?? []).map(stageRow),
      check?.state === "running"
        ? note(
            "",
            check.note,
            button("Stop the check", () => api("DELETE", `/checks/${check.id}`), "bad"),
          )
        : offer(platform, label),
      switchOffButton(site),
      removeButton(site),
    ),
  );
  row.open = unfolded.has(platform);
  row.addEventListener("toggle", () => (row.open ? unfolded.add(platform) : unfolded.delete(platform)));
  return row;
}

/**
 * @param {string} platform
 * @param {string} text
 */
function loweredBudget(platform, text) {
  const reset = button("Reset", () => api("DELETE", `/sites/${platform}/budget`));
  reset.dataset.key += platform;
  return note("", `${sites[platform].label}: ${text}`, reset);
}

/** @param {SiteCheck | undefined} check */
function summaryOf(check) {
  return check?.summary ?? "never checked";
}

/** @param {SiteCheck["stages"][number]} stage */
function stageRow({ label, outcome, note: remedy }) {
  return el(
    "div",
    {},
    el("div", { class: "row" }, el("span", { class: "grow" }, label), pill(TONES[outcome], outcome.replace("_", " "))),
    remedy && el("p", { class: "muted" }, remedy),
  );
}

/**
 * @param {string} platform
 * @param {string} label
 */
function offer(platform, label) {
  /** @param {boolean} extras */
  const start = (extras) => async () =>
    api("POST", `/sites/${platform}/checks`, { upload: extras, long: extras, client_id: await store.get("client_id") });
  return el(
    "div",
    { class: "stack" },
    el("p", { class: "muted" }, `A check opens a new ${label} chat. It sends nothing of yours, and runs nothing.`),
    el(
      "div",
      { class: "row wrap" },
      button(`Check ${label}: 2 messages`, start(false), "primary"),
      button("With a file and a long turn: 3", start(true)),
    ),
  );
}
