import assert from "node:assert/strict";
import { test } from "node:test";
import { sameChat } from "../../bridge/extension/background/chats.js";
import { Courier } from "../../bridge/extension/background/courier.js";
import { Ledger } from "../../bridge/extension/background/ledger.js";
import { Receipts } from "../../bridge/extension/background/receipts.js";
import { Relay } from "../../bridge/extension/background/relay.js";
import { memoryStore } from "./support.js";

const CHAT = { platform: "chatgpt", conversation_id: "c1", page_key: "k1" };
const MARKER = "[baa:0000000a]";
const TURN = { event: "turn", turn_id: "t1", kind: "send", markers: [MARKER] };
const ACCEPTED = { event: "accepted", turn_id: "t1" };

/** The background's delivery logic, around one scripted tab. */
async function start({
  store = memoryStore(),
  principal = null,
  marker = "unknown",
  obstacle = null,
  open = true,
} = {}) {
  const tab = { id: 7, chat: CHAT, principal };
  const page = { frames: [], presses: [], opened: [], store, tab, obstacle, tries: 0, beforePress() {} };
  const outbox = {
    add: async (frame) => page.frames.push(frame),
    // Each try begins here. A loop of tries would otherwise never let its test end.
    flush: async () => assert.ok(++page.tries < 100, "the courier never rests"),
  };
  const tabs = {
    showing: (chat) => (open && sameChat(chat, CHAT) ? tab : undefined),
    note: async () => tab,
    open: async (...what) => page.opened.push(what),
    keepLoaded() {},
    async ask(_, { type, delivery_id }) {
      if (type === "inspect") return { obstacle: page.obstacle, marker };
      await page.beforePress();
      if (!(await courier.permitPress(delivery_id, tab))) return { outcome: "held", reason: "busy" };
      page.presses.push(delivery_id);
      return { outcome: "pressed" };
    },
  };
  const ledger = new Ledger(store);
  await ledger.load();
  const receipts = new Receipts(ledger, outbox);
  const courier = new Courier(receipts, ledger, tabs, outbox);
  courier.settings = { chatgpt: { send_gap_ms: 0 } };
  const relay = new Relay(receipts, ledger, outbox);
  return Object.assign(page, {
    receipts,
    courier,
    relay,
    async offer(fields) {
      receipts.offered({
        ...CHAT,
        delivery_id: "a",
        attempt: 1,
        marker: MARKER,
        text: MARKER,
        attachments: [],
        ...fields,
      });
      await courier.dispatch();
    },
    async see(...events) {
      for (const event of events) await relay.take(event, CHAT, tab);
      await courier.dispatch();
    },
    states: () =>
      page.frames.filter(({ state }) => state).map(({ state, reason }) => (reason ? `${state}: ${reason}` : state)),
  });
}

test("a delivery is sent only when the site takes its turn, and its answer names it", async () => {
  const page = await start();
  await page.offer();
  await page.see(TURN);
  assert.deepEqual([page.presses, page.states()], [["a"], []]);

  await page.see(ACCEPTED, { event: "final", turn_id: "t1", assistant_message_id: "m", raw_text: "Done." });

  assert.deepEqual(
    page.frames.map(({ type, kind, state, in_reply_to, delivery_id }) => [
      type,
      kind ?? state ?? in_reply_to,
      delivery_id,
    ]),
    [
      ["browser.turn", "delivery", "a"],
      ["browser.delivery_receipt", "sent", "a"],
      ["browser.final_message", "t1", "a"],
    ],
  );
});

for (const [name, known, offer, presses, states] of [
  ["is sent when the history lacks it", { marker: "absent" }, {}, 1, []],
  ["is reported sent when the page has it", { marker: "present" }, {}, 0, ["sent"]],
  ["is uncertain when the page cannot tell", {}, {}, 0, ["uncertain: unverified"]],
  ["is sent on a person's word", {}, { confirmed: true }, 1, []],
  ["is not sent on a person's word when the page has it", { marker: "present" }, { confirmed: true }, 0, ["sent"]],
  ["waits for its tab", { open: false }, {}, 0, ["held: no_tab"]],
  ["opens no second new chat", { open: false }, { open: true, conversation_id: null }, 0, ["uncertain: unverified"]],
]) {
  test(`a delivery whose first attempt went elsewhere ${name}`, async () => {
    const page = await start(known);
    await page.offer({ attempt: 2, ...offer });
    assert.deepEqual([page.presses.length, page.states(), page.opened], [presses, states, []]);
  });
}

for (const [attempt, presses] of [
  [2, 1],
  [3, 0],
]) {
  test(`having held attempt 1, a restarted browser makes ${presses} presses for attempt ${attempt}`, async () => {
    const before = await start({ obstacle: "draft" });
    await before.offer();
    const after = await start({ store: before.store });
    await after.offer({ attempt });
    assert.equal(after.presses.length, presses);
  });
}

for (const [name, events, states] of [
  ["after the click", [], []],
  ["after the site took the turn", [TURN, ACCEPTED], ["sent"]],
]) {
  test(`a browser restarted ${name} never presses again`, async () => {
    const before = await start();
    await before.offer();
    await before.see(...events);
    const after = await start({ store: before.store, marker: "absent" });
    await after.offer({ attempt: 2 });
    assert.deepEqual([after.presses, after.states()], [[], states]);
  });
}

test("a click that nothing confirms becomes uncertain, and sent once the history shows it", async (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  const page = await start();
  await page.offer();
  t.mock.timers.tick(61_000);
  await page.receipts.expireClicks();
  await page.see({ event: "history", turns: [{ markers: [MARKER], answer: { raw_text: "old" } }] });
  assert.deepEqual(
    page.frames.map(({ state }) => state),
    ["uncertain", "sent"],
  );
});

test("nothing is pressed unless the click could be stored first", async () => {
  const page = await start();
  page.store.full = true;
  await page.offer();
  assert.deepEqual([page.presses, page.states()], [[], ["failed: storage_full"]]);
});

for (const [signedIn, offer, presses] of [
  ["ada", { principal: "ada", strict: true }, 1],
  ["bob", { principal: "ada" }, 0],
  [null, { principal: "ada" }, 1],
  [null, { principal: "ada", strict: true }, 0],
  ["bob", { principal: null }, 1],
]) {
  test(`signed in as ${signedIn}, ${JSON.stringify(offer)} is ${presses ? "sent" : "held"}`, async () => {
    const page = await start({ principal: signedIn });
    await page.offer(offer);
    assert.deepEqual([page.presses.length, page.states()], [presses, presses ? [] : ["held: identity"]]);
  });
}

for (const [name, interfere] of [
  ["the account changes", (page) => (page.tab.principal = "bob")],
  ["the server withdraws it", (page) => page.receipts.offers.delete("a")],
  ["the person regenerates", (page) => page.see({ ...TURN, kind: "regenerate", markers: [] })],
  ["the person edits", (page) => page.see({ ...TURN, kind: "edit" })],
]) {
  test(`a typed delivery is not pressed if ${name}`, async () => {
    const page = await start({ principal: "ada" });
    page.beforePress = () => interfere(page);
    await page.offer({ principal: "ada" });
    assert.deepEqual(page.presses, []);
  });
}

for (const [ended, state] of [
  [{ reason: "usage_limit", rejected: true }, "held: usage_limit"],
  [{ reason: "usage_limit", rejected: true, turn_id: null }, "held: usage_limit"],
  [{ reason: "too_long", rejected: true }, "failed: too_long"],
  [{ reason: "error", rejected: true }, "failed: rejected"],
  [{ reason: "error" }, "uncertain: unconfirmed"],
]) {
  test(`a turn that ends with ${JSON.stringify(ended)} is ${state}, and is not pressed again`, async () => {
    const page = await start();
    await page.offer();
    await page.see(...(ended.turn_id === null ? [] : [TURN]), { event: "ended", turn_id: "t1", ...ended });
    assert.deepEqual([page.presses, page.states()], [["a"], [state]]);
  });
}

test("a held delivery that the person pastes and sends is their turn, and is not sent again", async () => {
  const page = await start({ obstacle: "draft" });
  await page.offer();
  page.obstacle = null;
  await page.see(TURN, ACCEPTED);
  assert.deepEqual(
    page.frames.map(({ kind, state }) => kind ?? state),
    ["held", "person", "sent"],
  );
  assert.deepEqual(page.presses, []);
});

test("a chat's next delivery waits until the one before it is sent", async () => {
  const page = await start();
  await page.offer();
  await page.offer({ delivery_id: "b", marker: "[baa:0000000b]" });
  assert.deepEqual(page.presses, ["a"]);
  await page.see(TURN, ACCEPTED);
  assert.deepEqual(page.presses, ["a", "b"]);
});

test("automatic sends keep the site's gap", async (t) => {
  t.mock.timers.enable({ apis: ["Date", "setTimeout"] });
  const page = await start();
  page.courier.settings.chatgpt.send_gap_ms = 5_000;
  await page.offer();
  await page.see(TURN, ACCEPTED);
  const second = page.offer({ delivery_id: "b", marker: "[baa:0000000b]" });
  await new Promise(setImmediate);
  t.mock.timers.tick(4_999);
  await new Promise(setImmediate);
  assert.deepEqual(page.presses, ["a"]);
  t.mock.timers.tick(1);
  await second;
  assert.deepEqual(page.presses, ["a", "b"]);
});

test("a delivery that may open its chat opens one tab, however often it is tried", async () => {
  const page = await start({ open: false });
  await page.offer({ open: true, model: "fast" });
  await page.courier.dispatch();
  assert.deepEqual(page.opened, [[CHAT, "fast"]]);
});

test("two chats with neither id nor key are not the same chat", () => {
  const nameless = { platform: "claude", conversation_id: null, page_key: null };
  assert.equal(sameChat(nameless, nameless), false);
});

test("an offer that was lost on its way to this browser alone is sent on the next attempt", async () => {
  const page = await start();
  await page.offer({ attempt: 2, only_here: true });
  assert.equal(page.presses.length, 1);
});

for (const kind of ["edit", "regenerate"]) {
  test(`a pressed delivery whose request looks like "${kind}" is still that delivery`, async () => {
    const page = await start();
    await page.offer();
    await page.see({ ...TURN, kind }, ACCEPTED);
    assert.deepEqual([page.frames[0].kind, page.states()], ["delivery", ["sent"]]);
  });
}

for (const [named, states, answered] of [
  ["c1", ["sent"], "a"],
  ["another", [], undefined],
]) {
  test(`a delivery whose request names no chat, and whose stream names ${named}, is ${states[0] ?? "not sent"}`, async () => {
    const page = await start();
    const unnamed = { ...CHAT, conversation_id: null, page_key: "k2" };
    await page.offer();
    for (const event of [TURN, ACCEPTED]) await page.relay.take(event, unnamed, page.tab);
    assert.deepEqual(page.states(), []);

    const final = { event: "final", turn_id: "t1", assistant_message_id: "m", raw_text: "Done." };
    await page.relay.take(final, { ...unnamed, conversation_id: named }, page.tab);

    assert.deepEqual([page.states(), page.frames.at(-1).delivery_id], [states, answered]);
  });
}

test("a second press is refused once the first has made its turn, which is still confirmed", async () => {
  const page = await start();
  await page.offer();
  await page.see(TURN);
  assert.equal(await page.courier.permitPress("a", page.tab), false);
  await page.see(ACCEPTED);
  assert.deepEqual(page.states(), ["sent"]);
});

test("deliveries that are held in two chats come to rest, though both were woken while being tried", async () => {
  const page = await start({ open: false });

  await Promise.all([page.offer(), page.offer({ delivery_id: "b", conversation_id: "c2" }), page.courier.dispatch()]);

  assert.deepEqual([page.tries, page.states()], [4, ["held: no_tab", "held: no_tab"]]);
});
