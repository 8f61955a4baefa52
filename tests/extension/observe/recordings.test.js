import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { openPage } from "./page.js";
import { TRANSPORTS, claude, gemini, split } from "./wire.js";

const FOLDER = new URL("../../../../shared/sites/captures/", import.meta.url);
const present = existsSync(FOLDER);
const ask = (name) => (page) => TRANSPORTS[name].ask(page, "hi");
const CONNECT = {
  "sse-delta-v1": ask("ChatGPT deltas"),
  "history-json": (page) => page.fetch("/backend-api/conversation/k1", { method: "GET" }),
  "webchannel-protobuf": ask("Gemini WebChannel"),
  streamgenerate: ask("Gemini StreamGenerate"),
  "batchexecute-history": (page) => page.xhr(gemini.HISTORY),
  "sse-messages": ask("Claude completion"),
  "connect-protobuf": claude.listen,
};

function fieldsOf(tree) {
  const fields = {};
  for (const [field, value] of tree) (fields[field] ??= []).push(Array.isArray(value) ? fieldsOf(value) : value);
  return fields;
}

function bytesOf(file) {
  const bytes = readFileSync(new URL(file, FOLDER));
  if (!file.endsWith(".fields.json")) return bytes;
  return Buffer.concat(JSON.parse(bytes).map((tree) => claude.frame(fieldsOf(tree)[1][0])));
}

async function check({ file, platform, transport, expected }, sizes) {
  const page = openPage(platform);
  const connection = await CONNECT[transport.split(" ")[0]](page);
  await connection.end("close", split(bytesOf(file), sizes));
  page.pass(10);

  assert.deepEqual(
    page.of("final").map((final) => [final.conversation_id, final.assistant_message_id, final.raw_text]),
    (expected ?? []).map((final) => [final.conversation_id ?? "k1", final.message_id, final.text]),
  );
  const history = transport.includes("history");
  const endings = expected || history ? [] : [platform === "claude" ? "stopped" : "cut"];
  assert.deepEqual(
    page.of("ended").map(({ reason }) => reason),
    endings,
  );
  assert.equal(page.of("history").length, history ? 1 : 0);
  assert.doesNotMatch(JSON.stringify(page.events), /REDACTED|RRRRRR|Greeting Refined/);
}

if (!present) test("the recordings", { skip: "there is no ../shared/sites/captures beside the repository" });

for (const capture of present ? JSON.parse(readFileSync(new URL("index.json", FOLDER))).captures : []) {
  test(`${capture.file} gives its expected result at any chunking`, async () => {
    const random = fc.sample(fc.array(fc.integer({ min: 1, max: 700 }), { minLength: 4 }), { seed: 1, numRuns: 8 });
    for (const sizes of [[Infinity], [1], ...random]) await check(capture, sizes);
  });
}
