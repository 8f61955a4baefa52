// "Continue in a new chat". The server asks the background to open it, so that it goes on when the popup closes.
import { sites } from "../common/sites.js";
import { button, el, heading, note } from "./elements.js";
import { api } from "./requests.js";

/**
 * @param {Binding} binding
 * @param {HandoverRequest | undefined} request the one that is under way
 */
export function handoverCard(binding, request) {
  const route = `/bindings/${binding.id}/handover`;
  const card = el("section", { class: "card" }, heading("Continue in a new chat"));
  if (request) {
    const label = sites[request.platform]?.label ?? request.platform;
    const cancel = button("Cancel", () => api("DELETE", route));
    card.append(note("", `Waiting for the new chat on ${label}. Sign in there if it asks you to.`, cancel));
    return card;
  }
  const choices = Object.values(sites).map(({ platform, label }) =>
    button(label, () => api("POST", route, { platform })),
  );
  card.append(
    el("p", { class: "muted" }, "A new chat is told of the work so far, and this one is disconnected."),
    el("div", { class: "row wrap" }, ...choices),
  );
  return card;
}
