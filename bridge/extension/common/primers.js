// What the primer that was last put in a chat's message box holds, for the popup to show until the chat answers.

/**
 * @param {number} bindingId
 * @param {string[] | undefined} contents a server before 0.2.0 gives none
 * @param {ChatOverview | null} chat as it was before the primer
 */
export function rememberPrimer(bindingId, contents, chat = null) {
  return chrome.storage.session.set({ [`primer/${bindingId}`]: { contents, after: chat?.last_message?.id ?? 0 } });
}

/**
 * @param {ChatOverview | null | undefined} chat
 * @returns {Promise<string[]>}
 */
export async function primerContents(chat) {
  if (!chat?.binding) return [];
  const key = `primer/${chat.binding.id}`;
  const kept = /** @type {{contents?: string[], after: number} | undefined} */ (
    (await chrome.storage.session.get(key))[key]
  );
  return kept?.after === (chat.last_message?.id ?? 0) ? (kept.contents ?? []) : [];
}
