// The card for what a chat has spent so far.
import { el, note } from "./elements.js";

/** @param {NonNullable<ChatOverview["cost"]>} cost */
export function costCard({ text, warning }) {
  return el("section", { class: "card" }, el("p", { class: "muted" }, text), warning !== "" && note("warn", warning));
}
