import assert from "node:assert/strict";
import { test } from "node:test";
import { contentScript } from "./support.js";

const { parseObserved } = contentScript("events.js");
const FINAL = {
  event: "final",
  turn_id: null,
  conversation_id: "c",
  transport: "sse",
  assistant_message_id: "m",
  raw_text: "Hi\n",
  model: null,
};
const TURN = { event: "turn", turn_id: "t", kind: "send", markers: [] };

test("an event keeps its known fields and loses the rest", () => {
  assert.deepEqual(parseObserved(JSON.stringify({ ...FINAL, via: "history", page_key: "k", type: "x" })), FINAL);
});

for (const [name, detail] of [
  ["an object instead of text", FINAL],
  ["text that is not JSON", "{"],
  ["null", "null"],
  ["an unknown event", '{"event": "constructor"}'],
  ["an answer that is not text", JSON.stringify({ ...FINAL, raw_text: ["x"] })],
  ["an answer with no id", JSON.stringify({ ...FINAL, assistant_message_id: "" })],
  ["an endless id", JSON.stringify({ ...FINAL, conversation_id: "c".repeat(201) })],
  ["a turn that calls itself a delivery", JSON.stringify({ ...TURN, kind: "delivery" })],
  ["text in place of a marker", JSON.stringify({ ...TURN, markers: ["my password"] })],
  ["text in place of a reason", JSON.stringify({ event: "ended", reason: "It said: hello" })],
  [
    "a history with a broken turn",
    JSON.stringify({ event: "history", conversation_id: "c", complete: true, turns: [null] }),
  ],
]) {
  test(`${name} is ignored`, () => assert.equal(parseObserved(detail), null));
}
