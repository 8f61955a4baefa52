// The site report, which goes from the tab to a file and nowhere else.
import { button } from "./elements.js";

/** @param {number} tabId */
export function reportButton(tabId) {
  const element = button("Save a site report", () => save(tabId), "quiet");
  element.title = "A file for a bug report: how this page and its last turns were built, without their text or ids";
  return element;
}

/** @param {number} tabId */
async function save(tabId) {
  const report = await chrome.tabs.sendMessage(tabId, { type: "report" }).catch(() => null);
  if (!report) throw new Error("That tab is closed or must be reloaded, so there is nothing to report from it.");
  const link = document.createElement("a");
  link.download = `conductor-site-report-${report.platform}.json`;
  link.href = URL.createObjectURL(new Blob([layOut(report)], { type: "application/json" }));
  link.click();
  if (report.problem) throw new Error(`The report has only the controls. ${report.problem}`);
}

/**
 * JSON with a line for each selector, event and step, so that the person can read what they are about to post.
 * @param {Record<string, unknown>} report
 */
function layOut(report) {
  const fields = Object.entries(report).map(([field, value]) => {
    const items = Array.isArray(value) && value.map((item) => `\n    ${JSON.stringify(item)}`);
    return `  "${field}": ${items ? `[${items.join(",")}\n  ]` : JSON.stringify(value)}`;
  });
  return `{\n${fields.join(",\n")}\n}\n`;
}
