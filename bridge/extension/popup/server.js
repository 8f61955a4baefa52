// The cards about the server and the sites: pairing, an absent server, and each site's health.
import { forgetPairing, pairByCode } from "../common/pairing.js";
import { matchPattern, sites } from "../common/sites.js";
import { button, el, field, heading, note, perform, pill } from "./elements.js";
import { askBackground } from "./requests.js";

const USUAL_ADDRESS = "http://127.0.0.1:8722";

/** @param {LocalStatus} status */
export function offlineCard({ url, queued }) {
  return el(
    "section",
    { class: "card" },
    heading("The server is not answering"),
    el("p", {}, "Start it with ", el("code", {}, "conductor serve"), `. This browser keeps trying ${url ?? ""}.`),
    queued > 0 && note("", `${queued === 1 ? "1 answer is" : `${queued} answers are`} kept here until it is back.`),
  );
}

/**
 * @param {LocalStatus} status
 * @param {boolean} pairedByCode
 * @param {() => void} close
 */
export function pairingCard({ link, url }, pairedByCode, close) {
  const address = el("input", { name: "address", required: "", spellcheck: "false", value: url ?? USUAL_ADDRESS });
  const code = el("input", { name: "code", required: "", spellcheck: "false", autocomplete: "off" });
  /** @param {Promise<void>} change */
  async function reconnectAfter(change) {
    await change;
    close();
    await askBackground("reconnect");
  }
  const form = el(
    "form",
    { class: "card" },
    heading("Pair with a server"),
    link === "refused" && note("bad", "The server no longer accepts this browser's token."),
    el("p", { class: "muted" }, "Get a code from the console, or by running ", el("code", {}, "conductor pair"), "."),
    field("Server address", address),
    field("Pairing code", code),
    el(
      "div",
      { class: "row" },
      el("button", { class: "primary grow" }, "Pair"),
      pairedByCode && button("Forget this pairing", () => reconnectAfter(forgetPairing()), "bad"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void perform(() => reconnectAfter(pairByCode(address.value, code.value)));
  });
  return form;
}

/** @returns {Promise<string[]>} the platforms to which the person has withheld access */
export async function withheldSites() {
  const all = Object.values(sites);
  const granted = await Promise.all(all.map((site) => chrome.permissions.contains({ origins: [matchPattern(site)] })));
  return all.filter((_, index) => !granted[index]).map(({ platform }) => platform);
}

/**
 * @param {Overview["warnings"]} warnings
 * @param {string[]} withheld
 */
export function sitesCard(warnings, withheld) {
  const health = Object.values(sites).map(({ platform, label }) => {
    if (withheld.includes(platform)) return pill("bad", `${label}: no access`);
    return warnings.some((warning) => warning.platform === platform)
      ? pill("warn", `${label}: unreadable`)
      : pill("good", label);
  });
  const origins = withheld.map((platform) => matchPattern(sites[platform]));
  return el(
    "section",
    { class: "card" },
    el("div", { class: "row wrap" }, el("h2", { class: "grow" }, "Sites"), ...health),
    ...warnings.map(({ text }) => note("warn", text)),
    origins.length > 0 &&
      note(
        "bad",
        "The browser keeps Conductor off some sites.",
        button("Allow", () => chrome.permissions.request({ origins })),
      ),
  );
}
