// What follows when a site does not take a whole message with the primer in it.
import { callApi, overviewOf } from "../common/api.js";
import { rememberPrimer } from "../common/primers.js";
import { sites } from "../common/sites.js";

/**
 * Tells the server, which lowers the site's budget and writes the primer again.
 * @param {Pairing} pairing
 * @param {Chat} chat
 * @param {{characters: number, taken_characters?: number | null}} lengths
 * @returns {Promise<string | null>}
 */
export async function shorterPrimer(pairing, chat, lengths) {
  const known = (await overviewOf(pairing, chat)).chat;
  if (!known?.binding) return null;
  const { text, contents } = await callApi(pairing, "POST", `/bindings/${known.binding.id}/shorter-primer`, lengths);
  await rememberPrimer(known.binding.id, contents, known);
  return text;
}

/**
 * @param {string} platform
 * @param {boolean} isShorter whether the message box now holds the message with a shorter primer
 */
export function notTakenNotice(platform, isShorter) {
  const advice = isShorter
    ? "It is back in the message box, with a shorter primer. Send it again."
    : "Shorten it, and send it again.";
  return `Your message with the primer was too long for ${sites[platform].label}. ${advice}`;
}
