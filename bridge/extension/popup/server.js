// The cards about the server: pairing, and a server that is absent.
import { forgetPairing, pairByCode } from "../common/pairing.js";
import { button, el, field, heading, note, perform } from "./elements.js";
import { askBackground } from "./requests.js";

const USUAL_ADDRESS = "http://127.0.0.1:8722";

/** @param {LocalStatus} status */
export function offlineCard({ link, cause, url, queued }) {
  const start = ["Start it with ", el("code", {}, "conductor serve"), `. This browser keeps trying ${url ?? ""}.`];
  return el(
    "section",
    { class: "card" },
    heading(link === "incompatible" ? "The extension does not fit the server" : "The server is not answering"),
    el("p", {}, ...(cause ? [cause] : start)),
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
