import assert from "node:assert/strict";
import { test } from "node:test";
import { contentScript } from "./support.js";

const { Sending } = contentScript("sending.js");

test("a send that is asked for again while it is under way runs once, and afresh after that", async (t) => {
  const run = t.mock.method(Sending.prototype, "run", async () => ({ outcome: "pressed" }));
  const request = { delivery_id: "a" };

  const outcomes = await Promise.all([Sending.once(request), Sending.once(request)]);

  assert.deepEqual([run.mock.callCount(), outcomes], [1, [{ outcome: "pressed" }, { outcome: "pressed" }]]);
  await Sending.once(request);
  assert.equal(run.mock.callCount(), 2);
});
