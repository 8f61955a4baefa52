// Makes a page's site report, and checks that it replays as the traffic that it was made from.
import assert from "node:assert/strict";
import { contentScript } from "../support.js";
import { replay } from "./replaying.js";

const { parsePageReport } = contentScript("report.js");

/** The page's report, once the content script has let it through. */
export async function reportOf(page) {
  const report = parsePageReport(await page.report());
  assert.ok(report, "the content script refused the report");
  return report;
}

/** Events with each id numbered by its first use, and each text reduced to whether there is any. */
function shapeOf(events) {
  const ids = new Map();
  const numbered = (id) => id && (ids.get(id) ?? ids.set(id, ids.size + 1).get(id));
  return JSON.parse(JSON.stringify(events), (key, value) => {
    if (key === "markers") return value.map(numbered);
    if (key === "raw_text" || key === "model") return Boolean(value);
    return key.endsWith("_id") ? numbered(value) : value;
  });
}

export async function assertReplays(platform, page) {
  assert.notDeepEqual(page.events, []);
  const replayed = await replay({ platform, ...(await reportOf(page)) });
  assert.deepEqual(shapeOf(replayed.events), shapeOf(page.events));
}
