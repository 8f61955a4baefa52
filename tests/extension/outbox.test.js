import assert from "node:assert/strict";
import { test } from "node:test";
import { Outbox } from "../../bridge/extension/background/outbox.js";
import { memoryStore } from "./support.js";

const message = (raw_text, via = "stream") => ({ type: "browser.final_message", raw_text, via });

async function start({ store = memoryStore(), connected = true, answers = [], capacity } = {}) {
  const [sent, notices] = [[], []];
  const request = async (frame) => (sent.push(frame), answers.length ? answers.shift() : { type: "ack" });
  const link = { connected, request };
  const outbox = new Outbox(store, link, (notice) => notices.push(notice), capacity);
  await outbox.load();
  return { outbox, store, link, sent, notices, texts: () => sent.map(({ raw_text }) => raw_text) };
}

test("frames stored while the server is away go out in order after a restart, and only once", async () => {
  const before = await start({ connected: false });
  const texts = Array.from({ length: 12 }, (_, index) => `answer ${index}`);
  for (const text of texts) await before.outbox.add(message(text));

  const after = await start({ store: before.store });
  await after.outbox.add(message("newest"));
  await after.outbox.flush();

  assert.deepEqual(after.texts(), [...texts, "newest"]);
  assert.equal((await start({ store: before.store })).outbox.messageCount, 0);
});

for (const [name, answer, expected, notices] of [
  ["whose answer is lost is sent again before the next", null, ["a", "a", "b"], 0],
  ["refused for now is sent again before the next", { type: "error", retry: true }, ["a", "a", "b"], 0],
  ["refused for good is dropped with a notice", { type: "error", retry: false, message: "Too big." }, ["a", "b"], 1],
]) {
  test(`a frame ${name}`, async (t) => {
    t.mock.method(globalThis, "setTimeout", (callback) => setImmediate(callback));
    const box = await start({ answers: [answer] });
    await Promise.all([box.outbox.add(message("a")), box.outbox.add(message("b"))]);
    await box.outbox.flush();
    assert.deepEqual(box.texts(), expected);
    assert.equal(box.notices.length, notices);
  });
}

for (const [via, minutes, expected] of [
  ["stream", 9, "stream"],
  ["stream", 11, "delayed"],
  ["dom", 11, "dom"],
]) {
  test(`a ${via} message that waited ${minutes} minutes arrives as ${expected}`, async (t) => {
    t.mock.timers.enable({ apis: ["Date"] });
    const box = await start({ connected: false });
    await box.outbox.add(message("a", via));
    t.mock.timers.tick(minutes * 60_000);
    box.link.connected = true;
    await box.outbox.flush();
    assert.equal(box.sent[0].via, expected);
  });
}

test("a full outbox drops its oldest answers, keeps receipts, and says so", async () => {
  const box = await start({ connected: false, capacity: 2_500 });
  await box.outbox.add({ type: "browser.delivery_receipt" });
  for (const letter of "abc") await box.outbox.add(message(letter.repeat(1_000)));
  box.link.connected = true;
  await box.outbox.flush();
  assert.deepEqual(
    box.sent.map(({ type, raw_text }) => raw_text?.[0] ?? type),
    ["browser.delivery_receipt", "b", "c"],
  );
  assert.match(box.notices[0], /dropped/);
});

test("a frame that storage refuses is still sent, with a notice", async () => {
  const box = await start({ store: Object.assign(memoryStore(), { full: true }) });
  await box.outbox.add(message("a"));
  await box.outbox.flush();
  assert.deepEqual(box.texts(), ["a"]);
  assert.match(box.notices[0], /storage is full/);
});

test("a frame that would close the socket is refused with a notice", async () => {
  const box = await start();
  await box.outbox.add(message("x".repeat(32 * 2 ** 20)));
  await box.outbox.flush();
  assert.deepEqual(box.sent, []);
  assert.match(box.notices[0], /too large/);
});
