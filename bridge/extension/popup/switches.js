// Switching a site on or off. A site is on while the browser grants its hosts, so that is all that these change.
import { alwaysOn, knownSites, matchPatterns, sites } from "../common/sites.js";
import { button, el } from "./elements.js";

const EVIDENCE = {
  recorded: "Checked against recordings of the site.",
  described: "Written from descriptions only, with no recording.",
  added: "Added on this server.",
};

/** Kept here so that a redraw does not fold the list. */
let unfolded = false;

/** @param {SiteControls} site */
export function evidenceOf({ definition }) {
  return EVIDENCE[definition.evidence?.level ?? "added"];
}

/** The sites that are off. */
export function otherSites() {
  const off = Object.values(knownSites).filter(({ platform }) => !(platform in sites));
  if (off.length === 0) return null;
  const list = el(
    "details",
    { class: "site", id: "other-sites" },
    el(
      "summary",
      { class: "row", "data-key": "other sites" },
      el("span", { class: "grow" }, `Sites that are off: ${off.length}`),
      el("span", { class: "muted" }, "Switch on…"),
    ),
    el("div", { class: "stack" }, ...off.map(offRow)),
  );
  list.open = unfolded;
  list.addEventListener("toggle", () => (unfolded = list.open));
  return list;
}

/** @param {SiteControls} site */
function offRow(site) {
  const hosts = site.definition.origins.map((origin) => new URL(origin).host).join(", ");
  return el(
    "div",
    { class: "row" },
    el("div", { class: "grow" }, hosts, el("p", { class: "muted" }, evidenceOf(site))),
    // The browser asks only in direct answer to a click, so nothing may be awaited first.
    button(`Switch on ${site.label}`, () => chrome.permissions.request({ origins: matchPatterns(site) })),
  );
}

/** @param {SiteControls} site */
export function switchOffButton(site) {
  if (alwaysOn.has(site.platform)) return null;
  const off = button(`Switch off ${site.label}`, () => chrome.permissions.remove({ origins: matchPatterns(site) }));
  return el("div", { class: "row" }, off);
}
