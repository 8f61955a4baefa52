// The field for a connected chat's name.
import { el, field, perform } from "./elements.js";
import { api } from "./requests.js";

/**
 * @param {Binding} binding
 * @param {ChatOverview} chat
 */
export function nameField(binding, { given_name, title }) {
  const name = el("input", {
    name: "name",
    "data-key": "name",
    dir: "auto",
    maxlength: "200",
    autocomplete: "off",
    placeholder: title || "Name this chat",
    title: "Leave it empty to use the tab's title",
  });
  name.value = given_name || title || "";
  name.addEventListener("change", () =>
    perform(async () => {
      name.value = (await api("PUT", `/bindings/${binding.id}/name`, { name: name.value })).given_name || title || "";
    }),
  );
  return el("div", { class: "row" }, field("This chat's name", name));
}
