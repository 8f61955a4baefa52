// Sending a form once, and with the CSRF token that the browser holds now.

const REPEAT_MS = 1500;
/** @type {WeakMap<Element, number>} */
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const field = /** @type {HTMLInputElement | null} */ (form.elements.namedItem("csrfmiddlewaretoken"));
  if (!field) return;
  // Signing in, in any tab, gives the browser a new token.
  field.value = document.cookie.match(/(?:^|; )conductor_csrf=(\w+)/)?.[1] ?? field.value;

  // A double click would show the second answer, and a new token is only in the first.
  const button = event.submitter ?? form;
  if (event.timeStamp - (sentAt.get(button) ?? -Infinity) < REPEAT_MS) event.preventDefault();
  else sentAt.set(button, event.timeStamp);
});
