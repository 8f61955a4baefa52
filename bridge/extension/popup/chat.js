// The card for the tab's own chat: connecting it, and its workspace, mode and account.
import { rememberPrimer } from "../common/primers.js";
import { sites } from "../common/sites.js";
import { button, el, field, heading, note, perform, pill, select } from "./elements.js";
import { api, askBackground } from "./requests.js";

/** @typedef {NonNullable<LocalStatus["tab"]>} Tab */

/** @type {Record<string, {label: string, meaning: string}>} */
const MODES = {
  "read-only": { label: "Read only", meaning: "The chat can read the workspace, and change nothing." },
  ask: { label: "Ask first", meaning: "Reading runs at once. Changes wait for your approval." },
  auto: { label: "Automatic", meaning: "Changes run without asking you." },
};
const IDENTITIES = {
  MATCH: ["good", "Same account"],
  MISMATCH: ["bad", "Another account"],
  UNKNOWN: ["", "Account unknown"],
};

/** @param {LocalStatus["tab"]} tab */
export function noChatCard(tab) {
  if (!tab) {
    const links = Object.values(sites).map(({ label, origin }) =>
      button(label, () => chrome.tabs.create({ url: origin })),
    );
    return card(
      heading("No chat in this tab"),
      el("p", { class: "muted" }, "Open one, then come back here to connect it."),
      el("div", { class: "row wrap" }, ...links),
    );
  }
  return card(
    heading("Reload this tab"),
    el("p", { class: "muted" }, "It was opened before the extension was loaded, so Conductor cannot see it yet."),
    button("Reload the tab", () => chrome.tabs.reload(tab.id), "primary"),
  );
}

/**
 * @param {Tab} tab
 * @param {Overview["workspaces"]} workspaces
 * @param {ChatOverview | null} chat
 */
export function connectCard(tab, workspaces, chat) {
  const title = heading(`This ${sites[tab.platform].label} chat`, pill("", "Not connected"));
  const usual = workspaces.find((workspace) => workspace.default) ?? workspaces[0];
  if (!usual) return card(title, note("warn", "There is no workspace yet. Add one with: conductor workspace add DIR"));
  const { workspace, mode, element, describe } = settings(workspaces, usual.name, usual.mode);
  workspace.addEventListener("change", () => {
    mode.value = workspaces.find(({ name }) => name === workspace.value)?.mode ?? mode.value;
    describe();
  });
  async function connect() {
    const binding = await api("POST", "/bindings", {
      ...tab.chat,
      workspace: workspace.value,
      mode: mode.value,
      principal: tab.principal ?? undefined,
    });
    await rememberPrimer(binding.id, binding.primer_contents, chat);
    await prime(tab, binding.primer);
  }
  const next = el("p", { class: "muted" }, "A primer about this workspace goes in the message box, for you to send.");
  return card(title, element, next, button("Connect this chat", connect, "primary"));
}

/**
 * @param {Tab} tab
 * @param {Overview["workspaces"]} workspaces
 * @param {ChatOverview} chat
 * @param {Binding} binding
 * @param {string[]} primer what the primer in the message box holds
 */
export function bindingCard(tab, workspaces, chat, binding, primer) {
  const route = `/bindings/${binding.id}`;
  const { workspace, mode, element } = settings(workspaces, binding.workspace, binding.mode);
  const strict = el("input", { type: "checkbox", name: "strict", "data-key": "strict" });
  strict.checked = binding.strict;
  /** @param {object} changes */
  const change = (changes) =>
    perform(() =>
      api("PATCH", route, changes).catch((refusal) => {
        workspace.value = binding.workspace ?? "";
        mode.value = binding.mode;
        strict.checked = binding.strict;
        throw refusal;
      }),
    );
  workspace.addEventListener("change", () => change({ workspace: workspace.value }));
  mode.addEventListener("change", () => change({ mode: mode.value }));
  strict.addEventListener("change", () => change({ strict: strict.checked }));
  async function primeAgain() {
    const { text, contents } = await api("GET", `${route}/primer`);
    await rememberPrimer(binding.id, contents, chat);
    await prime(tab, text);
  }
  const [tone, identity] = IDENTITIES[binding.identity];
  const paused = chat.holds.length > 0;
  return card(
    heading(`This ${sites[tab.platform].label} chat`, paused ? pill("warn", "Paused") : pill("good", "Connected")),
    ...chat.holds.map(({ text }) => note("warn", text)),
    !tab.chat?.conversation_id &&
      !chat.last_message &&
      note("", "Add your task below the primer in the message box, and send it."),
    primer.length > 0 && primerNote(tab, primer),
    element,
    el(
      "div",
      { class: "row" },
      el("label", { class: "row muted grow" }, strict, "Stop if the account is unknown"),
      pill(tone, identity),
    ),
    el(
      "div",
      { class: "row wrap" },
      paused
        ? button("Resume", () => api("POST", `/conversations/${chat.id}/resume`), "primary")
        : button("Pause", () => api("POST", `/conversations/${chat.id}/pause`)),
      button("Send the primer again", primeAgain),
      button("Disconnect", () => api("DELETE", route), "bad"),
    ),
  );
}

/**
 * @param {Tab} tab
 * @param {string[]} contents
 */
function primerNote(tab, contents) {
  return el(
    "div",
    { class: "muted" },
    `Besides the tools, the primer tells ${sites[tab.platform].label}:`,
    el("ul", { class: "contents" }, ...contents.map((item) => el("li", {}, item))),
    "You can delete any of it before you send.",
  );
}

/**
 * @param {Overview["workspaces"]} workspaces
 * @param {string | null} chosenWorkspace
 * @param {string} chosenMode
 */
function settings(workspaces, chosenWorkspace, chosenMode) {
  const workspace = select(
    "workspace",
    workspaces.map(({ name }) => [name, name]),
    chosenWorkspace,
  );
  const mode = select(
    "mode",
    Object.entries(MODES).map(([value, { label }]) => [value, label]),
    chosenMode,
  );
  const path = el("code", { class: "muted" });
  const meaning = el("p", { class: "muted" });
  function describe() {
    path.textContent = workspaces.find(({ name }) => name === workspace.value)?.path ?? "No workspace: nothing runs.";
    meaning.textContent = MODES[mode.value]?.meaning ?? "";
  }
  describe();
  const element = el(
    "div",
    { class: "stack" },
    el("div", { class: "row" }, field("Workspace", workspace), field("Mode", mode)),
    path,
    meaning,
  );
  element.addEventListener("change", describe);
  return { workspace, mode, element, describe };
}

/**
 * @param {Tab} tab
 * @param {string} text
 */
async function prime(tab, text) {
  if (await askBackground("prime", { tab_id: tab.id, chat: tab.chat, text })) return;
  const copied = await navigator.clipboard.writeText(text).then(
    () => true,
    () => false,
  );
  throw new Error(
    `The primer could not be put in the message box.${copied ? " It is on the clipboard: paste it there." : ""}`,
  );
}

/** @param {import("./elements.js").Child[]} children */
function card(...children) {
  return el("section", { class: "card" }, ...children);
}
