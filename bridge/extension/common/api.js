const TIMEOUT_MS = 20_000;

/**
 * Fetches a path on the server. The token never goes to any other origin.
 * @param {{url: string, token?: string}} server
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
export async function fetchFrom(server, method, path, body) {
  const url = new URL(path, server.url);
  if (url.origin !== new URL(server.url).origin) throw new Error("That address is not on the paired server.");
  const headers = new Headers();
  if (server.token) headers.set("Authorization", `Bearer ${server.token}`);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const response = await fetch(url, {
    method,
    headers,
    body: JSON.stringify(body),
    cache: "no-store",
    credentials: "omit",
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error(`No answer from ${url.origin}. Is Conductor running there?`);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.message ?? `The server answered with status ${response.status}.`);
}

/**
 * Calls a REST route. A refusal is thrown, with the server's own words.
 * @param {{url: string, token?: string}} server
 * @param {string} method
 * @param {string} route
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function callApi(server, method, route, body) {
  const text = await (await fetchFrom(server, method, `/api/v1${route}`, body)).text();
  return text ? JSON.parse(text) : null;
}

/**
 * @param {Pairing} pairing
 * @param {Chat | null} chat
 * @returns {Promise<Overview>}
 */
export function overviewOf(pairing, chat) {
  const query = new URLSearchParams(Object.entries(chat ?? {}).filter(([, value]) => value));
  return callApi(pairing, "GET", `/overview?${query}`);
}
