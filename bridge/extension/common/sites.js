// The sites that this browser knows: those that are shipped, and those that the server has added or repaired.
import "../content/scripts.js";
import "../content/definitions.js";
import { browserName, loadPairing } from "./pairing.js";
import { store } from "./store.js";

const KEY = "definitions";
const siteFrom = conductorScript(({ siteFrom }) => siteFrom);

/** @type {Record<string, SiteControls>} every site, by platform */
export const knownSites = Object.create(null);
/** @type {Record<string, SiteControls>} those that are on: the person has granted their hosts, or need not */
export const sites = Object.create(null);

/** @type {Set<string>} the platforms that need no switching on */
export const alwaysOn = new Set();

/** @type {Promise<ShippedSites> | undefined} */
let shipped;

/** @returns {Promise<ShippedSites>} what the server gathered from the sites' folders when it wrote the extension out */
export function shippedSites() {
  return (shipped ??= fetch(chrome.runtime.getURL("sites/index.json")).then((response) => response.json()));
}

/** Brings `knownSites` and `sites` up to date. They are empty until it has been called. */
export async function loadSites() {
  const [{ definitions }, stored = []] = await Promise.all([shippedSites(), store.get(KEY)]);
  const server = (await loadPairing())?.url;
  const all = [...definitions, ...stored]
    .filter((definition) => !definition.origins.some((/** @type {string} */ origin) => isServers(origin, server)))
    .flatMap((definition) => usable(definition) ?? []);
  for (const site of all) site.isAdded = !definitions.some(({ platform }) => platform === site.platform);
  for (const { platform, on_at_install } of definitions) if (on_at_install) alwaysOn.add(platform);
  const isOn = await Promise.all(all.map((site) => alwaysOn.has(site.platform) || isGranted(site)));
  for (const table of [knownSites, sites]) for (const platform in table) delete table[platform];
  for (const [index, site] of all.entries()) {
    knownSites[site.platform] = site;
    if (isOn[index]) sites[site.platform] = site;
    else delete sites[site.platform];
  }
}

/**
 * The server refuses its own origin too, but it may have moved to a site's port since, or be behind a tunnel.
 * @param {string} origin
 * @param {string | undefined} server
 */
export function isServers(origin, server) {
  const loopback = /^(?:(?:.+\.)?localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f..:\w+\])$/;
  /** @param {string} url */
  const place = (url) => {
    const { protocol, hostname, port } = new URL(url);
    return [loopback.test(hostname) ? "" : hostname.replace(/\.$/, ""), port || protocol].join();
  };
  return server !== undefined && place(origin) === place(server);
}

/** @param {SiteDefinition} definition @returns {SiteControls | null} null if this browser refuses one of its patterns */
export function usable(definition) {
  try {
    return siteFrom(definition);
  } catch {
    return null;
  }
}

/**
 * Keeps the server's definitions, so that pages are read in the same way while it is away.
 * @param {SiteSettings} settings
 */
export async function keepDefinitions(settings) {
  await store.put(
    KEY,
    Object.values(settings).flatMap(({ definition }) => definition ?? []),
  );
}

/**
 * A site may have several origins, and the person is signed in at only one. Its chats open where it was last shown.
 * @param {SiteControls} site
 * @param {string} url
 */
export async function noteShown({ platform, definition }, url) {
  if (definition.origins.length > 1) await store.put(`origin/${platform}`, new URL(url).origin);
}

/** @param {SiteControls} site */
export async function usualOrigin({ platform, definition, origin }) {
  const shown = await store.get(`origin/${platform}`);
  return definition.origins.includes(shown) ? shown : origin;
}

/** @param {SiteControls} site */
async function isGranted(site) {
  return (await grantedPatterns(site)).length > 0;
}

/** @param {SiteControls} site */
export async function grantedPatterns(site) {
  const patterns = matchPatterns(site);
  const granted = await Promise.all(patterns.map((pattern) => chrome.permissions.contains({ origins: [pattern] })));
  return patterns.filter((_, index) => granted[index]);
}

/** @param {string | undefined} url @param {Record<string, SiteControls>} among */
export function siteAt(url, among = sites) {
  return Object.values(among).find(({ definition }) => definition.origins.some((one) => url?.startsWith(`${one}/`)));
}

/**
 * Firefox takes no port in a pattern, so there one covers every port of its host. `siteAt` tells them apart.
 * @param {string} origin
 */
export function originPattern(origin) {
  return `${browserName() === "Firefox" ? origin.replace(/:\d+$/, "") : origin}/*`;
}

/** @param {SiteControls} site */
export function matchPatterns({ definition }) {
  return [...new Set(definition.origins.map(originPattern))];
}

/** @param {string[]} patterns Gives back those that no site has. */
export async function releasePatterns(patterns) {
  const needed = new Set(Object.values(knownSites).flatMap(matchPatterns));
  const installed = chrome.runtime.getManifest().host_permissions ?? [];
  const origins = patterns.filter((pattern) => !needed.has(pattern) && !installed.includes(pattern));
  if (origins.length > 0) await chrome.permissions.remove({ origins });
}
