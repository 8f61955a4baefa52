import assert from "node:assert/strict";
import { test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { assertReplays } from "./reports.js";
import { MARKER, TEXT, split, sse } from "./wire.js";

const named = (event, data) => `event: ${event}\n${sse(data)}`;
const fragment = (type, content) => ({ type, content });
const snapshot = (fragments, status = "WIP") =>
  sse({ v: { response: { message_id: 2, model: "", status, fragments } } });
const status = (v) => sse({ p: "response/status", o: "SET", v });
const READY = named("ready", { request_message_id: 1, response_message_id: 2, model_type: "expert" });
const WRITTEN = READY + snapshot([fragment("RESPONSE", TEXT)]);
const ALMOST = sse({ p: "response", o: "BATCH", v: [{ p: "quasi_status", v: "FINISHED" }] });
const CLOSE = named("finish", {}) + named("close", {});
const ANSWER = WRITTEN + ALMOST + status("FINISHED") + CLOSE;
const wrapped = (biz_data, biz_code = 0) => JSON.stringify({ code: 0, data: { biz_code, biz_data } });
const hint = (finish_reason, event = "hint") => named(event, { type: "error", finish_reason });

const post = (page, action, fields) =>
  page.xhr(`/api/v0/chat/${action}`, { body: JSON.stringify({ chat_session_id: "k1", ...fields }) });
const ask = (page, fields) => post(page, "completion", { prompt: `Go ${MARKER}`, parent_message_id: null, ...fields });

test("only the response's fragments are the answer, whichever of path and operation a patch leaves out", async () => {
  const body = [
    READY,
    snapshot([fragment("THINK", "Hm")]),
    sse({ p: "response/fragments/-1/content", o: "APPEND", v: "m" }, { v: "." }),
    sse({ p: "response/fragments", v: [fragment("TOOL_SEARCH", null), fragment("NEW_KIND", "no")] }),
    sse({ p: "response/fragments/-2/status", o: "SET", v: "FINISHED" }),
    ": \n\n",
    sse({ p: "response", o: "BATCH", v: [{ p: "fragments", o: "APPEND", v: [fragment("RESPONSE", "Gö")] }] }),
    sse({
      v: [
        { p: "fragments/-1/content", v: "Go" },
        { o: "APPEND", v: "od" },
      ],
    }),
    sse({ p: "response/fragments/-1/content", o: "APPEND", v: " day 👋" }),
    named("title", { v: "A title" }),
    ALMOST + status("FINISHED") + CLOSE,
  ].join("");
  for (const size of [1, 7, Infinity]) {
    const page = openPage("deepseek");
    await (await ask(page)).end("close", split(body, [size]));
    assert.deepEqual(page.outcomes(), ["Good day 👋"]);
    assert.deepEqual(page.of("turn")[0].markers, [MARKER]);
    assert.deepEqual([page.of("final")[0].conversation_id, page.of("final")[0].model], ["k1", "expert"]);
  }
});

const FILTERED = sse({
  v: [
    { p: "status", v: "CONTENT_FILTER" },
    { p: "fragments", v: [fragment("TEMPLATE_RESPONSE", "No")] },
  ],
});
for (const [name, body, reason, rejected] of [
  ["a quasi_status of FINISHED", WRITTEN + ALMOST + CLOSE, "cut"],
  ["a fragment's own FINISHED", WRITTEN + sse({ p: "response/fragments/-1/status", v: "FINISHED" }) + CLOSE, "cut"],
  ["a filter after the quasi_status", WRITTEN + ALMOST + FILTERED + CLOSE, "refused"],
  ["INCOMPLETE", WRITTEN + status("INCOMPLETE") + CLOSE, "cut"],
  ["a full context", WRITTEN + status("CONTEXT_LENGTH_EXCEEDED"), "too_long"],
  ["a timeout", WRITTEN + status("TIMEOUT"), "error"],
  ["a hint of a rate limit", READY + hint("rate_limit_reached"), "usage_limit"],
  ["a toast of a long input", READY + hint("input_exceeds_limit", "toast"), "too_long"],
  ["an unknown hint before FINISHED", WRITTEN + hint("other") + status("FINISHED"), "error"],
  ["too many messages, under HTTP 200", wrapped(null, 3), "usage_limit", true],
  ["a chat that is still answering, under HTTP 200", wrapped(null, 11), "error", true],
  [
    "a patch that does not fit",
    WRITTEN + sse({ p: "response/fragments/4/content", o: "APPEND", v: "x" }) + status("FINISHED"),
    "unreadable",
  ],
  ["thinking alone", READY + snapshot([fragment("THINK", TEXT)]) + status("FINISHED"), "unreadable"],
  ["another format", sse({ said: TEXT }), "unreadable"],
]) {
  test(`${name} gives no answer`, async () => {
    const page = openPage("deepseek");
    await (await ask(page)).end("close", body);
    page.pass(10);
    assert.deepEqual([page.outcomes(), page.of("ended")[0].rejected], [[`(${reason})`], rejected]);
  });
}

test("two chats whose answers have one id both get theirs, and a stop ends only its own chat's", async () => {
  const page = openPage("deepseek");
  const turns = [];
  for (const chat_session_id of ["k1", "k2", "k3"]) turns.push(await ask(page, { chat_session_id }));
  for (const turn of turns) await turn.write(WRITTEN);
  await (await post(page, "stop_stream", { chat_session_id: "k2", message_id: 2 })).end("close", wrapped(null));
  for (const turn of turns.reverse()) await turn.end("close", status("FINISHED"));
  assert.deepEqual(page.outcomes(), ["(stopped)", TEXT, TEXT]);
  assert.deepEqual(
    page.of("final").map((final) => final.conversation_id),
    ["k3", "k1"],
  );
  assert.equal(page.of("turn").length, 3);
});

test("answers with one id, in chats that nothing names, are not taken for repeats", async () => {
  const page = openPage("deepseek");
  for (const _ of [1, 2]) await (await ask(page, { chat_session_id: undefined })).end("close", ANSWER);
  const ids = new Set(page.of("final").map((final) => final.assistant_message_id));
  assert.deepEqual([page.outcomes(), ids.size, ids.has("2")], [[TEXT, TEXT], 2, false]);
});

for (const action of ["continue", "resume_stream"]) {
  test(`${action} finishes a cut answer, once and as the same turn`, async () => {
    const page = openPage("deepseek");
    await (await ask(page)).end("close", READY, snapshot([fragment("RESPONSE", "Voi")]), status("INCOMPLETE"), CLOSE);
    for (const _ of [1, 2]) await (await post(page, action, { message_id: 2 })).end("close", ANSWER);
    assert.deepEqual(page.outcomes(), ["(cut)", TEXT]);
    assert.deepEqual(
      page.of("final").map((final) => final.turn_id),
      page.of("turn").map((turn) => turn.turn_id),
    );
  });
}

test("a resume that comes too late is no error", async () => {
  const page = openPage("deepseek");
  await (await ask(page)).end("fail", WRITTEN);
  await (await post(page, "resume_stream", { message_id: 2 })).end("close", wrapped({}, 22));
  assert.deepEqual(page.outcomes(), ["(cut)"]);
});

test("an edit and a regeneration are known by their requests", async () => {
  const page = openPage("deepseek");
  await ask(page);
  await post(page, "edit_message", { prompt: "Other", message_id: 1 });
  await post(page, "regenerate", { child_message_id: 4 });
  assert.deepEqual(
    page.of("turn").map(({ kind }) => kind),
    ["send", "edit", "regenerate"],
  );
});

const message = (message_id, parent_id, text, status = "FINISHED") =>
  message_id % 2
    ? { message_id, parent_id, status, role: "USER", fragments: [fragment("REQUEST", text)] }
    : {
        message_id,
        parent_id,
        status,
        role: "ASSISTANT",
        fragments: [fragment("THINK", "Hm"), fragment("RESPONSE", text)],
      };

async function load(cache_control, current_message_id, chat_messages) {
  const page = openPage("deepseek");
  const loaded = wrapped({ cache_control, chat_session: { current_message_id }, chat_messages });
  await page.load("/api/v0/chat/history_messages?chat_session_id=k1", loaded);
  assert.deepEqual([page.of("loading"), page.outcomes()], [loadingOf("k1"), []]);
  return page.of("history").map(({ complete, turns }) => [complete, turns.map(({ answer }) => answer?.raw_text)]);
}

test("a history gives the finished answers of the branch on show", async () => {
  const tree = [message(1, null, MARKER), message(2, 1, "old"), message(4, 1, "new")];
  tree.push(message(5, 4, MARKER), message(6, 5, "half", "INCOMPLETE"));
  assert.deepEqual(await load("REPLACE", 6, tree), [[true, ["new", undefined]]]);
  assert.deepEqual(await load("REPLACE", 2, tree), [[true, ["old"]]]);
});

test("a history of changes, or of an unknown shape, proves nothing absent", async () => {
  assert.deepEqual(await load("MERGE", 6, []), [[false, []]]);
  assert.deepEqual(await load("MERGE", 6, [message(5, 4, MARKER), message(6, 5, "new")]), [[false, ["new"]]]);
  assert.deepEqual(await load("REPLACE", 9, [message(1, null, MARKER)]), [[false, []]]);
  assert.deepEqual(await load("REPLACE", 1, [{ message_id: 1, role: "USER", content: MARKER }]), [[false, []]]);
  assert.deepEqual(await load("REPLACE", 1, undefined), []);
});

test("of the user, only the id is taken", async () => {
  const page = openPage("deepseek");
  await page.load("/api/v0/users/current", wrapped({ id: "u1", token: "hunter-two", email: "ada@example.com" }));
  assert.deepEqual(page.events, [{ event: "account", account_id: "u1" }]);
  assert.doesNotMatch(await page.report(), /hunter|ada@/);
});

test("a site report replays an answer, a cut and a failure", async () => {
  for (const body of [
    ANSWER,
    WRITTEN + ALMOST + CLOSE,
    READY + hint("rate_limit_reached"),
    wrapped(null, 3),
    wrapped(null, 22),
  ]) {
    const page = openPage("deepseek");
    await (await ask(page)).end("close", split(body, [50]));
    await assertReplays("deepseek", page);
  }
});
