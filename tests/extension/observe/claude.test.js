import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, TRANSPORTS, claude, sse } from "./wire.js";

const { START, block, stop, frame, update, said, append, settle } = claude;
const ANSWER = { assistant_message_id: "a1", raw_text: TEXT, model: "opus" };

describe("completion", () => {
  async function complete(page, events, { path = "completion", parent = "root" } = {}) {
    const body = JSON.stringify({ prompt: "hi", parent_message_uuid: parent });
    await (await page.fetch(`${claude.CHAT}/${path}`, { body })).end("close", sse(...events));
    return page;
  }
  const aside = (index, type) => [
    { type: "content_block_start", index, content_block: { type, content: [{ type: "text", text: "no" }] } },
    { type: "content_block_delta", index, delta: { type: "text_delta", text: "no", thinking: "no" } },
  ];

  for (const [name, events, outcome] of [
    [
      "only text blocks count",
      [...aside(0, "thinking"), ...block(1, " a"), ...aside(2, "tool_result"), ...block(3, "b"), ...stop()],
      " a\n\nb",
    ],
    ["a stream that just ends was stopped", block(0, "no"), "(stopped)"],
    ["a stop reason needs message_stop", [...block(0, "no"), stop()[0]], "(stopped)"],
    ["the token limit", [...block(0, "no"), ...stop("max_tokens")], "(max_tokens)"],
    ["a refusal", [...block(0, "no"), ...stop("refusal")], "(refused)"],
    ["an unknown stop reason", [...block(0, "no"), ...stop("new")], "(error)"],
    ["a lost event", [...block(0, "no"), "{", ...stop()], "(unreadable)"],
    ["a rate limit", [{ type: "error", error: { type: "rate_limit_error" } }], "(usage_limit)"],
    ["an overload", [{ type: "error", error: { type: "overloaded_error" } }], "(error)"],
  ]) {
    test(name, async () =>
      assert.deepEqual((await complete(openPage("claude"), [START, ...events])).outcomes(), [outcome]),
    );
  }

  test("messages without an id get different ones", async () => {
    const page = openPage("claude");
    for (const parent of ["m1", "m2"]) await complete(page, [...block(0, "same"), ...stop()], { parent });
    assert.equal(new Set(page.of("final").map((final) => final.assistant_message_id)).size, 2);
  });

  test("a retry is a regeneration, and a second prompt after one parent is an edit", async () => {
    const page = openPage("claude");
    for (const options of [{}, { parent: "a1" }, { path: "retry_completion", parent: "u2" }, {}])
      await complete(page, [], options);
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "send", "regenerate", "edit"],
    );
  });
});

describe("timeline", () => {
  const DONE = { 6: 1, 7: 1 };
  const user = (id, text, more) => said(id, text, { 3: 1, 6: 1, ...more });
  const merge = (...all) => Object.fromEntries([3, 4, 5].map((field) => [field, all.map((each) => each[field])]));
  const snapshot = (...all) => update({ 1: 1, ...merge(...all) });
  const part = (id, text, group = {}, more = {}) =>
    update({
      4: { 1: `g-${id}`, 2: "a1", 4: 1, ...group },
      5: { 1: `b-${id}`, 2: `g-${id}`, 9: text, 10: { 1: 2 }, ...more },
    });
  const begun = update(said("a1", "yes"));
  const corrupt = Buffer.from([1, 0, 0, 0, 2, 9, 9]);

  async function ask(...frames) {
    const page = openPage("claude");
    const stream = await TRANSPORTS["Claude timeline"].ask(page, "hi");
    await stream.write(frames);
    return { page, stream };
  }

  for (const [name, frames, outcomes] of [
    ["the user's own message is not an answer", [update(user("u1", "no", DONE))], []],
    [
      "a block's text replaces its appends",
      [update(said("a1", "n")), append("o"), update(said("a1", "ye")), append("s"), settle()],
      ["yes"],
    ],
    [
      "groups are in the order of their indexes",
      [begun, part("c", "c", { 3: 2 }), part("b", "b", { 3: 1 }), settle()],
      ["yes\n\nb\n\nc"],
    ],
    [
      "thinking, tools and folded text are left out",
      [begun, part("t", "no", { 4: 2 }), part("m", "no", {}, { 21: {} }), part("f", "no", {}, { 24: 2 }), settle()],
      ["yes"],
    ],
    [
      "deleted blocks and groups are left out",
      [begun, part("x", "no"), part("y", "no"), update({ 11: "g-x", 12: "b-y" }), settle()],
      ["yes"],
    ],
    ["a hidden arm is left out", [begun, frame({ 2: { 1: "b-a1", 2: "no", 8: 1 } }), settle()], ["yes"]],
    ["the usage event is no end", [begun, frame({ 4: {} })], []],
    ["compaction adds no answer", [begun, settle(), update({ 3: { 1: "a2", 3: 2 } }), settle(1, "a2")], ["yes"]],
    [
      "a snapshot in mid-turn replaces the text",
      [begun, part("x", "no"), snapshot(said("a0", "old", DONE), said("a1", "ye")), append("s"), settle()],
      ["yes"],
    ],
    [
      "a snapshot can bring the whole of our answer",
      [snapshot(said("a1", "yes", DONE)), snapshot(said("a1", "yes", DONE))],
      ["yes"],
    ],
    ["a cancelled turn", [begun, settle(10)], ["(stopped)"]],
    ["the token limit", [begun, settle(2)], ["(max_tokens)"]],
    ["a full conversation", [begun, settle(8)], ["(too_long)"]],
    ["a comparison", [begun, part("x", "or", { 14: "cmp" }), settle()], ["(ambiguous)"]],
    ["a truncated block", [begun, part("x", "no", {}, { 19: 1 }), settle()], ["(unreadable)"]],
    ["a lost frame", [begun, corrupt, settle()], ["(unreadable)"]],
    ["a lost frame that a snapshot makes good", [begun, corrupt, snapshot(said("a1", "yes", DONE))], ["yes"]],
    ["only events of a new kind", [frame({ 40: { 1: "yes" } })], ["(unreadable)"]],
    ["an event of a new kind beside the known", [frame({ 40: {} }), begun, frame({ 40: {} })], []],
    ["idle with the message unsettled", [begun, update({ 2: { 1: "k1", 3: 1 } })], ["(unreadable)"]],
    ["a rate limit", [frame({ 3: { 1: "x", 5: { 1: 60 } } })], ["(usage_limit)"]],
    ["an error that the reply outlives", [begun, frame({ 3: { 4: 1 } }), append("!")], []],
  ]) {
    test(name, async () => {
      const { page } = await ask(...frames);
      page.pass(600);
      assert.deepEqual(page.outcomes(), outcomes);
    });
  }

  test("a turn carries on in the next stream", async () => {
    const { page, stream } = await ask(update(said("a1", "ye")));
    await stream.end("close", Buffer.from([2, 0, 0, 0, 2, 123, 125]));
    const next = await claude.listen(page);
    page.pass(600);
    await next.write(append("s"), settle());
    assert.deepEqual(page.outcomes(), ["yes"]);
  });

  test("Stop wins over a reply that finishes all the same", async () => {
    const { page, stream } = await ask(begun);
    await claude.act(page, { 3: {} });
    await stream.write(begun, settle());
    assert.deepEqual(page.outcomes(), ["(stopped)"]);
  });

  test("after a reload, history is not an answer, but the unfinished message becomes one", async () => {
    const page = openPage("claude");
    const stream = await claude.listen(page);
    const answered = said("a1", TEXT, { ...DONE, 4: 1, 11: "u1" });
    await stream.write(
      snapshot(
        user("u1", MARKER),
        answered,
        user("u2", "[baa:ffffffff]", { 4: 2, 11: "a1" }),
        said("a2", "yes", { 4: 3, 11: "u2" }),
      ),
    );
    const turns = [
      { markers: [MARKER], answer: ANSWER },
      { markers: ["[baa:ffffffff]"], answer: null },
    ];
    assert.deepEqual(page.events, [
      ...loadingOf(null),
      { event: "history", conversation_id: "k1", complete: true, turns },
    ]);
    await stream.write(update(answered), settle(1, "a2"));
    assert.deepEqual(
      page.of("final").map((final) => [final.turn_id, final.raw_text]),
      [[null, "yes"]],
    );
  });

  test("sends, retries and edits are told apart, and other actions are not turns", async () => {
    const page = openPage("claude");
    const chain = [
      user("u1", "a"),
      said("a1", "b", { ...DONE, 4: 1, 11: "u1" }),
      user("u2", "c", { 4: 2, 11: "a1" }),
      said("a2", "d", { ...DONE, 4: 3, 11: "u2" }),
    ];
    await (await claude.listen(page)).write(snapshot(...chain));
    await claude.act(page, { 15: { 1: { 3: "warm" } } });
    for (const send of [
      { 1: "u3", 2: "a3", 3: "e", 6: "a2" },
      { 1: "u3", 2: "a3", 3: "e" },
      { 2: "a4", 6: "u2" },
      { 1: "u5", 2: "a5", 3: "f", 6: "a1" },
    ]) {
      await claude.act(page, { 2: send });
    }
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "regenerate", "edit"],
    );
  });
});

describe("history and account", () => {
  const stored = (uuid, parent_message_uuid, text, more) => ({
    uuid,
    parent_message_uuid,
    sender: uuid.startsWith("u") ? "human" : "assistant",
    content: [
      { type: "thinking", text: "no" },
      { type: "text", text },
    ],
    ...more,
  });

  for (const [name, more, answer] of [
    ["a finished answer", { stop_reason: "end_turn" }, ANSWER],
    ["an answer stored with no stop reason", {}, ANSWER],
    ["a stopped answer", { stop_reason: "user_canceled" }, null],
    ["an answer still being written", { content: [{ type: "text", text: "ha", stop_timestamp: null }] }, null],
  ]) {
    test(`the shown branch with ${name}`, async () => {
      const page = openPage("claude");
      const chat_messages = [
        stored("u1", "root", MARKER),
        stored("a1", "u1", TEXT, more),
        stored("u2", "root", "[baa:ffffffff]"),
      ];
      await page.load(
        `${claude.CHAT}?tree=True`,
        JSON.stringify({ model: "opus", current_leaf_message_uuid: "a1", chat_messages }),
      );
      assert.deepEqual(page.events, [
        { event: "account", account_id: "o1" },
        ...loadingOf("k1"),
        { event: "history", conversation_id: "k1", complete: true, turns: [{ markers: [MARKER], answer }] },
      ]);
    });
  }

  test("only a conversation's request changes the organisation", async () => {
    const page = openPage("claude");
    for (const path of ["o1/usage", "o2/usage", "o1/chat_conversations", "o3/chat_conversations"]) {
      await page.load(`/api/organizations/${path}`, "[]");
    }
    assert.deepEqual(
      page.events.map(({ account_id }) => account_id),
      ["o1", "o3"],
    );
  });
});
