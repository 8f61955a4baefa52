// Deciding approval cards by keyboard, and carrying the focus over the page load that follows a decision.

import { holdBack } from "./updating.js";

const cards = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".c-consent:not(.c-gone)")]);

/**
 * A button that is out of sight is first brought into it, so that a key never approves a card whose end is unseen.
 * @param {HTMLElement} button
 */
function press(button) {
  const { top, bottom } = button.getBoundingClientRect();
  if (top >= 0 && bottom <= innerHeight) button.click();
  else button.scrollIntoView({ block: "center" });
}

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const card = target.closest(".c-consent:not(.c-gone)");
  if (!card || event.ctrlKey || event.altKey || event.metaKey || event.isComposing) return;
  /** @param {string} selector */
  const find = (selector) => /** @type {HTMLElement | null} */ (card.querySelector(selector));
  const key = event.key.toLowerCase();
  const approve = find(".c-primary");
  if (target.matches("input")) {
    if (key !== "enter") return;
    // The form's first button, which Enter would press, denies one step only.
    find("[data-denies]")?.click();
  } else if (key === "d") find("[name=reason]")?.focus();
  else if (key === "a" && approve && !event.repeat) press(approve);
  else return;
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const card = /** @type {HTMLElement} */ (event.target).closest(".c-consent");
  if (card) sessionStorage.setItem("decided", String(cards().findIndex((other) => other === card)));
});

const decided = sessionStorage.getItem("decided");
sessionStorage.removeItem("decided");
if (decided !== null) {
  // The next card is where the last one was, and the second half of a double click would hit it.
  document.querySelectorAll(".c-consent [data-careful]").forEach(holdBack);
  (cards()[Number(decided)] ?? cards().at(-1))?.focus();
}
