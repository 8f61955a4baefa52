import { h } from "./dom.js";

/**
 * A textarea whose text lives in the page's own state, as in React or Svelte: a new `value` counts only once an `input`
 * event has told of it. `review` is as for `proseMirror`.
 */
export function textarea(host, attributes, review) {
  const element = host.appendChild(h("textarea", attributes));
  let held = "";
  const set = (text) => (element.value = held = text);
  element.addEventListener("input", () => {
    const kept = review(element.value) ?? held;
    if (kept === element.value) held = kept;
    else set(kept);
  });
  return { element, text: () => held, set };
}
