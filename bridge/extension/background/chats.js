/**
 * Whether both refer to the same chat. A missing id or key never matches.
 * @param {Chat} a
 * @param {Chat} b
 */
export function sameChat(a, b) {
  if (a.platform !== b.platform) return false;
  if (a.conversation_id && b.conversation_id) return a.conversation_id === b.conversation_id;
  return Boolean(a.page_key) && a.page_key === b.page_key;
}

/**
 * @param {Chat} frame anything that names a chat
 * @returns {Chat}
 */
export function chatOf({ platform, conversation_id, page_key }) {
  return { platform, conversation_id: conversation_id || null, page_key: page_key || null };
}
