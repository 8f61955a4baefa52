/** ChatGPT's addresses. A new chat passes through one with an id that the page made up, before it gets its own. */
import { settings } from "./app.js";

const projectPath = () => location.pathname.match(/^\/g\/[^/]+/)?.[0] ?? "";
const addressOf = (form, id) => projectPath() + form.replace("{id}", id) + location.search;

export const newChatPath = projectPath() ? `${projectPath()}/project` : "/";

export function conversationOf(path) {
  return path.match(new RegExp(`${settings.chat_path.replace("{id}", "([0-9a-f-]+)")}$`))?.[1];
}

/** Called with "before" and "after" around each turn request. */
export function showProvisional(chat, moment) {
  if (chat.id || chat.startedAt || chat.left.signal.aborted || moment !== settings.provisional_address) return;
  chat.startedAt = location.href;
  history.pushState(null, "", addressOf(settings.provisional_path, crypto.randomUUID()));
}

function replaceProvisional(chat, address) {
  history[chat.startedAt ? "replaceState" : "pushState"](null, "", address);
  chat.startedAt = null;
}

export function followAddress(chat) {
  const refused = chat.startedAt && !chat.id && !chat.running;
  if (refused) return replaceProvisional(chat, chat.startedAt);
  if (!chat.id || chat.temporary || conversationOf(location.pathname) === chat.id) return;
  const due = { answer_start: chat.messages.length > 1, answer_end: !chat.running, held: false };
  if (due[settings.real_address]) replaceProvisional(chat, addressOf(settings.chat_path, chat.id));
}
