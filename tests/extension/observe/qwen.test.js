import assert from "node:assert/strict";
import { test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { assertReplays } from "./reports.js";
import { MARKER, TEXT, split, sse } from "./wire.js";

const CHAT = "29fafdce-70c1-4d24-bac4-7dceeb6efc70";
const created = (response_id) => sse({ "response.created": { chat_id: CHAT, parent_id: "m1", response_id } });
const delta = (phase, content, status = "typing", { role = "assistant", response_id = "m2", ...more } = {}) =>
  sse({ choices: [{ delta: { role, content, phase, status } }], response_id, ...more });
const WRITTEN = created("m2") + delta("answer", TEXT);
const FINISHED = delta("answer", "", "finished");

function ask(page, user_action = "chat") {
  const body = { chat_id: CHAT, parent_id: null, model: "max", messages: [{ content: `Go ${MARKER}`, user_action }] };
  return page.fetch(`/api/v2/chat/completions?chat_id=${CHAT}`, { body: JSON.stringify(body) });
}

test("only the answer's phase is the answer, and it is whole when the body ends after its last finished", async () => {
  const body = [
    created("m2"),
    delta("think", "Hm") + delta("think", "", "finished"),
    delta("answer", "Göod") + FINISHED,
    delta("web_search", "no", "finished") + delta("answer", "no", "finished", { role: "function" }),
    delta("answer", " day", "typing", { selected_model_id: "plus" }) + FINISHED,
    sse({ "response.info": { action: "keep_alive" } }, "[DONE]"),
  ].join("");
  for (const size of [1, 7, Infinity]) {
    const page = openPage("qwen");
    const turn = await ask(page);
    await turn.write(split(body, [size]));
    assert.deepEqual(page.outcomes(), []);
    await turn.end("close");
    const [{ conversation_id, assistant_message_id, raw_text, model }] = page.of("final");
    assert.deepEqual([conversation_id, assistant_message_id, raw_text, model], [CHAT, "m2", "Göod day", "plus"]);
    assert.deepEqual(page.of("turn")[0].markers, [MARKER]);
  }
});

const refusal = (code) => JSON.stringify({ success: false, data: { code, details: "No" } });
for (const [name, body, reason, rejected] of [
  ["the end of thinking", WRITTEN + delta("thinking_summary", "", "finished"), "cut"],
  ["[DONE] alone", WRITTEN + sse("[DONE]"), "cut"],
  ["text after a finished", WRITTEN + FINISHED + delta("answer", "More"), "cut"],
  ["a tool after a finished", WRITTEN + FINISHED + delta("web_search", ""), "cut"],
  ["a tool's own finished", WRITTEN + delta("answer", "", "finished", { role: "function" }), "cut"],
  ["half a payload after a finished", `${WRITTEN}${FINISHED}data: {"choices":[{"del`, "cut"],
  ["a stop after a finished", WRITTEN + FINISHED + sse({ "response.stopped": {} }), "stopped"],
  ["a stop before a finished", WRITTEN + sse({ "response.stopped": {} }) + FINISHED, "stopped"],
  ["a comparison", created("m3") + WRITTEN + FINISHED, "ambiguous"],
  [
    "an unannounced second answer",
    WRITTEN + delta("answer", "B", "typing", { response_id: "m3" }) + FINISHED,
    "ambiguous",
  ],
  ["an error after a finished", WRITTEN + FINISHED + sse({ error: { code: "internal_error" } }), "error"],
  ["a spent quota", created("m2") + sse({ error: { code: "quota_limit" } }), "usage_limit"],
  ["a rate limit under HTTP 200", refusal("RateLimited"), "usage_limit", true],
  ["a chat in progress under HTTP 200", refusal("CHAT_IN_PROGRESS"), "error", true],
  ["another format", sse({ said: TEXT }), "unreadable"],
]) {
  test(`${name} gives no answer`, async () => {
    const page = openPage("qwen");
    await (await ask(page)).end("close", body);
    page.pass(10);
    assert.deepEqual([page.outcomes(), page.of("ended")[0].rejected], [[`(${reason})`], rejected]);
  });
}

test("the stop request is no turn, and wins over a finished", async () => {
  const page = openPage("qwen");
  const turn = await ask(page);
  await turn.write(WRITTEN, FINISHED);
  await page.fetch(`/api/v2/chat/completions/stop?chat_id=${CHAT}`, { body: '{"response_id":"m2"}' });
  await turn.end("close");
  assert.deepEqual([page.outcomes(), page.of("turn").length], [["(stopped)"], 1]);
});

test("any action but a send replaces an answer", async () => {
  const page = openPage("qwen");
  for (const action of ["chat", "retry"]) await ask(page, action);
  assert.deepEqual(
    page.of("turn").map(({ kind }) => kind),
    ["send", "regenerate"],
  );
});

test("a request for the whole text in each piece is not read, since its pieces must not be added up", async () => {
  const page = openPage("qwen");
  const body = JSON.stringify({ chat_id: CHAT, incremental_output: false, messages: [{ content: "Go" }] });
  await (await page.fetch("/api/v2/chat/completions", { body })).end("close", WRITTEN, delta("answer", TEXT), FINISHED);
  assert.deepEqual(page.events, []);
});

test("a history gives the account, and the whole answers of the branch on show", async () => {
  const page = openPage("qwen");
  const prompt = (parentId) => ({ role: "user", parentId, content: MARKER });
  const answer = (parentId, content, more) => ({
    ...{ role: "assistant", parentId, content: "", done: true, is_stop: false, ...more },
    content_list: [
      { phase: "think", content: "Hm" },
      { phase: "answer", content },
    ],
  });
  const messages = {
    ...{ u1: prompt(null), a1: answer("u1", "new"), a0: answer("u1", "old") },
    ...{ u2: prompt("a1"), a2: answer("u2", "half", { is_stop: true }) },
    ...{ u3: prompt("a2"), a3: answer("u3", "so far", { done: false }) },
  };
  const data = { user_id: "ada", chat: { history: { messages, currentId: "a3" } } };
  await page.load(`/api/v2/chats/${CHAT}`, JSON.stringify({ success: true, data }));
  await page.load("/api/v2/chats/pinned", JSON.stringify({ success: true, data: [] }));

  const [{ complete, turns }] = page.of("history");
  assert.deepEqual(
    turns.map(({ answer }) => answer && [answer.assistant_message_id, answer.raw_text]),
    [["a1", "new"], null, null],
  );
  assert.deepEqual([complete, page.of("loading"), page.of("account")[0].account_id], [true, loadingOf(CHAT), "ada"]);
});

test("of the sign-in, only the id is taken", async () => {
  const page = openPage("qwen");
  await page.load("/api/v1/auths/", JSON.stringify({ id: "u1", token: "hunter-two" }));
  assert.deepEqual(page.events, [{ event: "account", account_id: "u1" }]);
  assert.doesNotMatch(await page.report(), /hunter|auths/);
});

test("a site report replays an answer, a cut and a failure", async () => {
  for (const body of [WRITTEN + FINISHED, WRITTEN, WRITTEN + sse({ "response.stopped": {} }), refusal("RateLimited")]) {
    const page = openPage("qwen");
    await (await ask(page)).end("close", split(body, [50]));
    await assertReplays("qwen", page);
  }
});
