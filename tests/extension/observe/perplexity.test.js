import assert from "node:assert/strict";
import { test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, perplexity } from "./wire.js";

const { answer, ask, event, item, last, workflow } = perplexity;
const END = "event: end_of_stream\r\ndata: {}\r\n\r\n";
const RECONNECT = `${perplexity.URL}/reconnect/a1`;
const markdown = (intended_usage, answer) => ({ intended_usage, markdown_block: { answer } });
const terminate = (page) =>
  page.fetch("/rest/sse/perplexity_terminate", { body: '{"entry_uuid":"a1","context_uuid":"x1"}' });

async function play(...events) {
  const page = openPage("perplexity");
  await (await ask(page, "hi")).end("close", events, END);
  return page;
}

async function underWay() {
  const page = openPage("perplexity", { path: "/search/k1" });
  const stream = await ask(page, "hi", { parent: "a0" });
  await stream.write(event());
  return { page, stream };
}

test("the answer items are joined, without thoughts or workers, in a chat that the stream names", async () => {
  const steps = [[item("Hm", "thought"), item("One")], [item("Busy", "worker")], [item("Two", "text_final")]];
  const page = await play(event(), last([workflow(...steps)]));
  const [{ conversation_id, model }] = page.of("final");
  assert.deepEqual([page.outcomes(), conversation_id, model], [["One\nTwo"], "k1", "turbo"]);
});

test("ask_text is taken once, in place of its sections and of the workflow", async () => {
  const blocks = [workflow([item("Other")]), markdown("ask_text_0_markdown", "Voi"), markdown("ask_text", TEXT)];
  assert.deepEqual((await play(last(blocks))).outcomes(), [TEXT]);
});

for (const [what, fields] of Object.entries({
  "final and text_completed": { status: "PENDING", final: true, text_completed: true, final_sse_message: false },
  "the status alone": { final_sse_message: false },
  "final_sse_message alone": { status: "PENDING" },
})) {
  test(`${what}, and then the end of the stream, is no answer`, async () => {
    assert.deepEqual((await play(answer(TEXT, fields))).outcomes(), ["(cut)"]);
  });
}

test("a last frame with only thoughts is unreadable, and two answers are ambiguous", async () => {
  assert.deepEqual((await play(last([workflow([item("Hm", "thought")])]))).outcomes(), ["(unreadable)"]);
  assert.deepEqual((await play(event(), answer(TEXT, { backend_uuid: "a2" }))).outcomes(), ["(ambiguous)"]);
});

for (const [fields, reason] of [
  [{ status: "failed", error_code: "FREE_TIER_RATE_LIMITED" }, "usage_limit"],
  [{ status: "failed" }, "error"],
  [{ error_code: "GENERIC_FAILED_RESPONSE" }, "error"],
]) {
  test(`${JSON.stringify(fields)} under HTTP 200 is ${reason}, and rejects a turn that had not begun`, async () => {
    const pages = [await play(answer(TEXT, fields)), await play(event(), answer(TEXT, fields))];
    assert.deepEqual(
      pages.map((page) => [...page.outcomes(), page.of("ended")[0].rejected]),
      [true, undefined].map((rejected) => [`(${reason})`, rejected]),
    );
  });
}

for (const [what, stop] of Object.entries({ "the stop request": terminate, "a click": (page) => page.clickStop("k1") })) {
  test(`after ${what}, a turn that ends as completed is no answer, even on a reconnect, and the next one is`, async () => {
    const { page, stream } = await underWay();
    await stop(page);
    await stream.end("abort", answer(TEXT), END);
    await (await page.fetch(RECONNECT)).end("close", answer(TEXT), END);
    await (await ask(page, "Again", { parent: "a1" })).end("abort", answer("New", { backend_uuid: "a2" }), END);
    assert.deepEqual(page.outcomes(), ["(stopped)", "New"]);
  });
}

test("a reconnect finishes a turn that was cut, and is no new turn", async () => {
  const { page, stream } = await underWay();
  await stream.end("fail");
  await (await page.fetch(RECONNECT)).end("close", answer(TEXT), END);
  assert.deepEqual(page.outcomes(), ["(cut)", TEXT]);
  assert.deepEqual(
    page.of("turn").map(({ turn_id }) => turn_id),
    [page.of("final")[0].turn_id],
  );
});

test("a reconnect to an answer that another tab asked for is not read, since that tab may stop it", async () => {
  const page = openPage("perplexity", { path: "/search/k1" });
  await (await page.fetch(RECONNECT)).end("close", event(), answer(TEXT), END);
  assert.deepEqual(page.events, []);
});

test("the address names a follow-up's chat, and a prompt that replaces another is an edit", async () => {
  const page = openPage("perplexity");
  for (const parent of [undefined, "a1", "a1", undefined]) {
    await (await ask(page, "hi", { parent })).end("close", event());
    page.window.location.pathname = "/search/k1";
  }
  assert.deepEqual(
    page.of("turn").map(({ kind, conversation_id }) => `${kind} ${conversation_id}`),
    ["send null", "send k1", "edit k1", "edit null"],
  );
});

for (const [what, query, has_next_page, complete] of [
  ["all of a chat", "?offset=0", false, true],
  ["its first page", "", true, false],
  ["its last page", "?cursor=c1", false, false],
]) {
  test(`history with ${what} shows markers, and gives no answer, since a stopped one looks whole`, async () => {
    const page = openPage("perplexity");
    const entry = { backend_uuid: "a1", status: "COMPLETED", query_str: MARKER, read_write_token: "SECRET" };
    const entries = [{ ...entry, blocks: [markdown("ask_text", TEXT)] }];
    await page.load("/rest/thread/list_recent", "[]");
    await page.load(`/rest/thread/k1${query}`, JSON.stringify({ entries, has_next_page }));
    const turns = [{ markers: [MARKER], answer: null }];
    assert.deepEqual(page.events, [...loadingOf("k1"), { event: "history", conversation_id: "k1", complete, turns }]);
  });
}

test("of the session, only the account's id leaves the page, and a report does not hold even that", async () => {
  const page = openPage("perplexity");
  await page.load("/api/auth/session", JSON.stringify({ user: { id: "u7", email: "SECRET" }, token: "SECRET" }));
  assert.deepEqual(page.events, [{ event: "account", account_id: "u7" }]);
  assert.deepEqual(JSON.parse(await page.report()).traffic, []);
});
