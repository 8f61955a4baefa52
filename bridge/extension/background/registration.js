// Has the browser load the content scripts on the sites that the person has switched on, and on no others.
import { grantedPatterns, shippedSites, sites, usable } from "../common/sites.js";
import { currentLesson } from "./lessons.js";

export async function registerScripts() {
  const { isolated, styles, main, last, own } = await shippedSites();
  /** A host gets the scripts once. The manifest has them for the sites that are on from the start. */
  const covered = new Set(chrome.runtime.getManifest().content_scripts?.flatMap(({ matches }) => matches ?? []));
  /** @type {chrome.scripting.RegisteredContentScript[]} */
  const wanted = [];
  const lesson = await currentLesson();
  // No platform has such a name.
  const learning = lesson && usable({ format: 1, platform: "(lesson)", label: "", origins: [lesson.origin] });
  for (const site of [...Object.values(sites), ...(learning ? [learning] : [])]) {
    const matches = (await grantedPatterns(site)).filter((pattern) => !covered.has(pattern));
    if (matches.length === 0) continue;
    for (const pattern of matches) covered.add(pattern);
    const observers = [...main, ...(Object.hasOwn(own, site.platform) ? own[site.platform] : []), ...last];
    wanted.push(
      { id: `${site.platform}/isolated`, matches, js: isolated, css: styles, runAt: "document_start", world: "ISOLATED" },
      { id: `${site.platform}/main`, matches, js: observers, runAt: "document_start", world: "MAIN" },
    );
  }
  // Those that are right stay, so that a page which is loading now does not miss them.
  const present = await chrome.scripting.getRegisteredContentScripts();
  const ids = present.filter((one) => !wanted.some((other) => isSame(one, other))).map(({ id }) => id);
  if (ids.length > 0) await chrome.scripting.unregisterContentScripts({ ids });
  const missing = wanted.filter((one) => !present.some((other) => isSame(one, other)));
  if (missing.length > 0) await chrome.scripting.registerContentScripts(missing);
}

/** @param {chrome.scripting.RegisteredContentScript[]} pair */
function isSame(...pair) {
  const [a, b] = pair.map(({ id, matches, js }) =>
    JSON.stringify([id, matches?.toSorted(), js?.map((file) => new URL(file, chrome.runtime.getURL("")).pathname)]),
  );
  return a === b;
}
