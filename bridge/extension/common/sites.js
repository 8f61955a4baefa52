import "../content/scripts.js";
import "../sites/chatgpt/controls.js";
import "../sites/claude/controls.js";
import "../sites/gemini/controls.js";

export const sites = conductorScript(({ sites }) => sites);

/** @param {string | undefined} url */
export function siteAt(url) {
  return Object.values(sites).find((site) => url?.startsWith(`${site.origin}/`));
}

/** @param {SiteControls} site */
export function matchPattern(site) {
  return `${site.origin}/*`;
}
