import { button, el, heading, pill } from "./elements.js";
import { api } from "./requests.js";

// A card that has just moved under the pointer must not take a click that was meant for another.
const ARMING_MS = 400;
// A longer explanation goes under its button.
const BESIDE_CHARACTERS = 120;

/** @param {Consent} consent */
export function consentCard(consent) {
  const route = `/consents/${consent.id}`;
  const reason = el("input", { class: "grow", placeholder: "Why not? (optional)", "aria-label": "Reason for denying" });
  const choices = consent.choices.map(({ id, label, detail }, index) =>
    el(
      "div",
      { class: detail.length > BESIDE_CHARACTERS ? "stack" : "row" },
      button(label, () => api("POST", `${route}/grant`, { choice: id }), index ? "" : "primary"),
      el("span", { class: "muted grow" }, detail),
    ),
  );
  const deny = button("Deny", () => api("POST", `${route}/deny`, { reason: reason.value.trim() || undefined }), "bad");
  const expiry = new Date(consent.expires_at).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const lines = consent.detail.replace(/\n$/, "").split("\n");
  const facts = [consent.origin, lines.length > 1 && `${lines.length} lines`, `expires at ${expiry}`];
  return el(
    "section",
    { class: "card warn consent", "aria-label": `Approval: ${consent.title}` },
    el(
      "div",
      { class: "stack" },
      heading(consent.title, pill("warn", "Needs approval")),
      el("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    ),
    el(
      "pre",
      { tabindex: "0" },
      ...lines.map((line) => el("span", { class: consent.format === "diff" ? diffTone(line) : "" }, line)),
    ),
    el("p", { class: "note warn more", hidden: "" }, "There is more than fits. Scroll to read all of it."),
    consent.reason && el("p", { class: "muted" }, consent.reason),
    el("div", { class: "stack" }, ...choices, el("div", { class: "row" }, deny, reason)),
  );
}

/** @param {string} line */
function diffTone(line) {
  if (line.startsWith("+")) return "good";
  return line.startsWith("-") ? "bad" : "";
}

/** @type {WeakMap<Element, number>} */
const positions = new WeakMap();

/** Call it after layout. Marks the cards whose text overflows, and briefly disables any that is new or has moved. */
export function armConsents() {
  for (const card of document.querySelectorAll("section.consent")) {
    const detail = /** @type {Element} */ (card.querySelector("pre"));
    card.querySelector(".more")?.toggleAttribute("hidden", detail.scrollHeight <= detail.clientHeight);
    const top = Math.round(card.getBoundingClientRect().top + scrollY);
    if (positions.get(card) === top) continue;
    positions.set(card, top);
    const buttons = [...card.querySelectorAll("button")];
    for (const each of buttons) each.disabled = true;
    setTimeout(() => buttons.forEach((each) => (each.disabled = false)), ARMING_MS);
  }
}
