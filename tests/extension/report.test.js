// The site report outside the page's own world: the content script's checks, and the maintainer's command.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { sites } from "./support.js";
import { openPage } from "./observe/page.js";
import { TRANSPORTS } from "./observe/wire.js";
import { contentScript } from "./support.js";

const { parsePageReport, redactSelector } = contentScript("report.js");

const STEP = { at_ms: 1, request: 1, step: "data", content: [{ $json: { type: "ping" } }] };
const REPORT = { address: "https://claude.ai/new", at_ms: 2, events: [], traffic: [STEP] };
const withStep = (fields) => JSON.stringify({ ...REPORT, traffic: [{ ...STEP, ...fields }] });

test("a well-formed report from the page is taken", () => assert.deepEqual(parsePageReport(withStep({})), REPORT));

for (const [what, detail] of Object.entries({
  "no string": REPORT,
  "no JSON": "",
  "a missing field": JSON.stringify({ ...REPORT, traffic: undefined }),
  "a field of the content script's": JSON.stringify({ ...REPORT, events: undefined, controls: [] }),
  "an unknown field": withStep({ headers: "cookie" }),
  prose: withStep({ content: ["two words"] }),
  "an e-mail address as a key": withStep({ content: [{ "a@b.example": 1 }] }),
  "a terminal's escape": withStep({ content: ["\u001b[2J"] }),
  "an address that is none": withStep({ url: "javascript:alert(1)" }),
  "endless nesting": withStep({ content: JSON.parse("[".repeat(500) + "]".repeat(500)) }),
  "too much": withStep({ content: Array(17_000).fill("x".repeat(1000)) }),
})) {
  test(`a report with ${what} is refused`, () => assert.equal(parsePageReport(detail), null));
}

for (const [selector, shown] of [
  ['form button[aria-label="Send"]', 'form button[aria-label="Send"]'],
  ['#chat-6a45ec87 > button[aria-label="Ada\'s \\"plan\\".txt"]', "#x > button[aria-label=x]"],
  ["[title='ada@example.com'], .计划, #\\31 23", "[x=x], .x, #x x"],
  ['form[data-testid="never closed', "form[data-testid=x"],
]) {
  test(`an operator's ${selector} is shown as ${shown}`, () => {
    assert.equal(redactSelector(selector, sites.chatgpt.selectors), shown);
  });
}

function replay(t, content) {
  const folder = mkdtempSync(join(tmpdir(), "report-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "report.json"), JSON.stringify(content));
  const command = fileURLToPath(new URL("replay.js", import.meta.url));
  return spawnSync(process.execPath, [command, "report.json"], { cwd: folder, encoding: "utf8" });
}

test("the command prints the observers' events, and names the requests that no route knew", async (t) => {
  const page = openPage("chatgpt");
  const { ask, reply } = TRANSPORTS["ChatGPT deltas"];
  await (await ask(page, "hi")).end("close", reply);
  await page.load("/backend-api/v2/turns", "{}");

  const { status, stdout, stderr } = replay(t, { format: 1, platform: "chatgpt", ...JSON.parse(await page.report()) });

  const lines = stdout.trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).event),
    ["turn", "accepted", "accepted", "final"],
  );
  assert.equal(stderr, 'No route knew request 2: ["GET","https://chatgpt.com/backend-api/v2/turns"]\n');
  assert.equal(status, 0);
});

for (const [content, complaint] of [
  [{ name: "something else" }, "report.json is not a site report.\n"],
  [{ format: 1, platform: "claude" }, "report.json holds no traffic, so there is nothing to replay.\n"],
]) {
  test(`the command says that ${complaint.trim()}`, (t) => {
    const { status, stderr } = replay(t, content);
    assert.deepEqual([status, stderr], [1, complaint]);
  });
}
