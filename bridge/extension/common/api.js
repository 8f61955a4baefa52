const TIMEOUT_MS = 20_000;
const KNOCK_MS = 5_000;

/**
 * Resolves if anything at all answers there. It carries no token.
 * @param {string} origin
 */
export function knock(origin) {
  const signal = AbortSignal.timeout(KNOCK_MS);
  return fetch(`${origin}/healthz`, { mode: "no-cors", cache: "no-store", credentials: "omit", signal });
}

/**
 * A browser gives one error for a closed port and for failed TLS. If the port answers plain HTTP, it was TLS.
 * @param {string} origin
 * @param {Error} error what a request to it threw
 * @returns {Promise<string>} the cause, or nothing when the server just seems not to be running
 */
export async function whyUnanswered(origin, error) {
  const { protocol, hostname, port } = new URL(origin);
  const usesTls = protocol === "https:";
  if (usesTls && (await knock(`http://${hostname}:${port || 443}`).catch(() => null))) {
    return `TLS with ${origin} failed: this browser does not trust its certificate, or that port serves plain HTTP.`;
  }
  if (error.name === "TimeoutError") {
    return `The request to ${origin} timed out. The server may be frozen or overloaded, or the network down.`;
  }
  if (!usesTls) return "";
  return `No TLS connection to ${origin}: its certificate is not trusted, or nothing runs there. Open it to see which.`;
}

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
  }).catch(async (error) => {
    const cause = await whyUnanswered(url.origin, error);
    throw new Error(cause || `No answer from ${url.origin}. Is Conductor running there?`);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.message ?? `The server answered with status ${response.status}.`, { cause: refusal?.code });
}

/**
 * Calls a REST route. A refusal is thrown, with the server's own words, and its code as `cause`.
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
