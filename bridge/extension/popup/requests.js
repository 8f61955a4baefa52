import { callApi } from "../common/api.js";
import { loadPairing } from "../common/pairing.js";

/**
 * @param {string} method
 * @param {string} route
 * @param {unknown} [body]
 */
export async function api(method, route, body) {
  const pairing = await loadPairing();
  if (!pairing) throw new Error("This browser is not paired with a server.");
  return callApi(pairing, method, route, body);
}

/**
 * @param {string} type
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
export function askBackground(type, fields) {
  return chrome.runtime.sendMessage({ type, ...fields });
}
