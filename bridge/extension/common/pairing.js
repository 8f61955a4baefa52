import { callApi } from "./api.js";
import { store } from "./store.js";

const KEY = "pairing";

/** @returns {Promise<Pairing | null>} the pairing made by code, or else the one that came with the folder */
export async function loadPairing() {
  return (await store.get(KEY)) ?? bundledPairing();
}

/** @returns {Promise<Pairing | null>} */
async function bundledPairing() {
  try {
    const { url, token } = await (await fetch(chrome.runtime.getURL("pairing.json"), { cache: "no-store" })).json();
    return typeof token === "string" ? { url: serverOrigin(url), token } : null;
  } catch {
    return null; // The source folder and a signed add-on have no such file.
  }
}

/** @param {string} address as a person types it, with or without a scheme */
export function serverOrigin(address) {
  const typed = address.trim();
  const url = URL.parse(typed.includes("://") ? typed : `http://${typed}`);
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Error("Give the server's address, such as http://127.0.0.1:8722.");
  }
  return url.origin;
}

/**
 * @param {string} address
 * @param {string} code
 */
export async function pairByCode(address, code) {
  const url = serverOrigin(address);
  const { token } = await callApi({ url }, "POST", "/pairings", { code: code.trim(), name: browserName() });
  await store.put(KEY, { url, token });
}

export async function isPairedByCode() {
  return Boolean(await store.get(KEY));
}

export async function forgetPairing() {
  await store.remove(KEY);
}

export function browserName() {
  if (navigator.userAgent.includes("Firefox/")) return "Firefox";
  return navigator.userAgent.includes("Edg/") ? "Edge" : "Chrome";
}
