import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { openPage } from "./page.js";
import { absent, play, recordings, siteFiles } from "./recordings.js";

async function check(recording, sizes) {
  const page = await play(openPage(recording.platform), recording, sizes);
  const each = (event, field) => page.of(event).map((found) => found[field]);

  assert.deepEqual(
    page.of("final").map((final) => [final.conversation_id, final.assistant_message_id, final.raw_text]),
    recording.finals.map((final) => [final.conversation_id ?? "k1", final.message_id, final.text]),
  );
  if (recording.kinds) assert.deepEqual(each("turn", "kind"), recording.kinds);
  assert.deepEqual(each("ended", "reason"), recording.endings);
  assert.equal(page.of("history").length, recording.histories);
  // An answer can quote what was masked in it.
  const beside = JSON.stringify(page.events.map((event) => ({ ...event, raw_text: undefined })));
  assert.doesNotMatch(beside, /REDACTED|RRRRRR|Greeting Refined/);
}

test("no recording is left out", { skip: absent }, () => {
  const played = recordings.flatMap(({ steps }) => steps.map(({ file }) => file));
  assert.deepEqual(played.filter((file) => !file.startsWith("more/")).sort(), siteFiles().sort());
});

for (const recording of recordings) {
  test(`${recording.file} gives its expected result at any chunking`, async () => {
    const random = fc.sample(fc.array(fc.integer({ min: 1, max: 700 }), { minLength: 4 }), { seed: 1, numRuns: 8 });
    for (const sizes of [[Infinity], [1], ...random]) await check(recording, sizes);
  });
}
