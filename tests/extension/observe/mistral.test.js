import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./page.js";
import { assertReplays } from "./reports.js";
import { MARKER, TEXT, split } from "./wire.js";

const line = (number, value) => `${number}:${JSON.stringify(value)}\n`;
const patch = (op, path, value, about) =>
  line(15, {
    json: { type: "message", messageId: "m2", messageVersion: 0, ...about, patches: [{ op, path, value }] },
    meta: {},
  });
const chunk = (text, _context = null) => ({ type: "text", text, _context });
const COMMON = { chatId: "k1", createdById: "u1", model: null, content: "" };
const begun = (contentChunks, about, path = "/") =>
  patch(
    "replace",
    path,
    { ...COMMON, role: "assistant", id: "m2", generationStatus: "in-progress", contentChunks },
    about,
  );
const status = (value, about) => patch("replace", "/generationStatus", value, about);
const PROMPT = patch(
  "replace",
  "/",
  { ...COMMON, role: "user", id: "m1", generationStatus: "success", contentChunks: [chunk("Go")] },
  { messageId: "m1" },
);
const WRITTEN = PROMPT + begun([chunk(TEXT)]);
const END = line(8, null);
const ANSWER = WRITTEN + status("success") + END;
const PARTS = [{ type: "text", text: `Go ${MARKER}` }];

const post = (page, body) => page.fetch("/api/chat", { body: JSON.stringify(body) });
const ask = (page) => post(page, { mode: "append", chatId: "k1", messageId: "m1", messageInput: PARTS });

test("the answer is the assistant's text chunks as they stand at the end, less thinking", async () => {
  const body = [
    line(16, { json: { disclaimers: [] } }),
    begun(null, {}, []),
    PROMPT,
    patch("replace", "/contentChunks", [chunk("Hm", { type: "reasoning" }), chunk("draft")]),
    patch("add", "/contentChunks/2", { type: "text", text: "Göod" }),
    patch("replace", "/moderationCategory", "safe", { messageId: "m1" }),
    patch("add", "/contentChunks/3", { type: "reference", text: "no" }),
    patch("add", "/contentChunks/4", chunk("no", { type: "new_kind" })),
    patch("append", "/contentChunks/2/text", " day"),
    status("success"),
    patch("remove", "/contentChunks/1"),
    patch("replace", "/moderationCategory", "safe", { messageId: "m1" }),
    END,
    line(15, { json: { type: "chat", generatedTitle: "A title" } }),
  ].join("");
  for (const size of [1, 7, Infinity]) {
    const page = openPage("mistral");
    await (await ask(page)).write(split(body, [size]));
    assert.deepEqual(page.outcomes(), ["Göod day"]);
    assert.deepEqual([page.of("turn")[0].markers, page.of("account").at(-1).account_id], [[MARKER], "u1"]);
  }
});

for (const [name, body, how, outcome, rejected] of [
  ["the user's success is no end", WRITTEN + PROMPT + END, "close", "(cut)"],
  ["the last line after another status", WRITTEN + status("canceled") + END, "close", "(cut)"],
  ["a success that is taken back", WRITTEN + status("success") + status("failed") + END, "close", "(cut)"],
  [
    "text that is taken back",
    WRITTEN + status("success") + patch("remove", "/contentChunks/0") + END,
    "close",
    "(unreadable)",
  ],
  ["a cut", WRITTEN, "close", "(cut)"],
  ["an abort before success", WRITTEN, "abort", "(stopped)"],
  ["an abort after the last line", ANSWER, "abort", TEXT],
  ["an error after success", WRITTEN + status("success") + line(6, { category: "other" }) + END, "close", "(error)"],
  [
    "a rate limit under HTTP 200",
    line(6, { category: "rate_limit", retryAfterSeconds: 9 }),
    "close",
    "(usage_limit)",
    true,
  ],
  ["a rate limit after the turn was taken", WRITTEN + line(6, { category: "rate_limit" }), "close", "(usage_limit)"],
  [
    "two answers",
    WRITTEN + begun([chunk("B")], { messageVersion: 1 }) + status("success") + END,
    "close",
    "(ambiguous)",
  ],
  [
    "a patch that does not fit",
    WRITTEN + patch("append", "/contentChunks/3/text", "x") + status("success") + END,
    "close",
    "(unreadable)",
  ],
  ["another format", line(15, { said: TEXT }), "close", "(unreadable)"],
]) {
  test(name, async () => {
    const page = openPage("mistral");
    await (await ask(page)).end(how, body);
    page.pass(10);
    assert.deepEqual([page.outcomes(), page.of("ended")[0]?.rejected], [[outcome], rejected]);
  });
}

test("a new chat takes its id from the stream", async () => {
  const page = openPage("mistral");
  const turn = await post(page, { mode: "create", content: PARTS });
  await turn.write(line(15, { json: { type: "bootstrap", chat: { id: "k1" } } }));
  assert.deepEqual([page.of("turn")[0].markers, page.of("accepted").at(-1).conversation_id], [[MARKER], "k1"]);
  await turn.end("close", ANSWER);
  assert.deepEqual(page.outcomes(), [TEXT]);
});

test("a chat that is started in two requests is one turn, and its prompt serves only once", async () => {
  const page = openPage("mistral");
  await page.fetch("/api/trpc/message.newChat?batch=1", { body: JSON.stringify({ 0: { json: { content: PARTS } } }) });
  await (await post(page, { mode: "start", chatId: "k1" })).end("close", ANSWER);
  await post(page, { mode: "start", chatId: "k2" });
  assert.deepEqual(
    page.of("turn").map(({ markers }) => markers),
    [[MARKER], []],
  );
  assert.deepEqual(page.outcomes(), [TEXT]);
});

test("a new version of a message is a new answer", async () => {
  const page = openPage("mistral");
  await (await ask(page)).end("close", ANSWER);
  const again = { messageVersion: 1 };
  await (
    await post(page, { mode: "retry", chatId: "k1" })
  ).end("close", begun([chunk("B")], again), status("success", again), END);
  assert.deepEqual(page.outcomes(), [TEXT, "B"]);
  assert.deepEqual(
    page.of("turn").map(({ kind }) => kind),
    ["send", "regenerate"],
  );
});

test("a site report replays an answer, a cut and a failure", async () => {
  for (const body of [
    WRITTEN + patch("append", "/contentChunks/0/text", "!") + status("success") + END,
    WRITTEN + END,
    line(6, { category: "rate_limit" }),
  ]) {
    const page = openPage("mistral");
    await (await ask(page)).end("close", split(body, [50]));
    await assertReplays("mistral", page);
  }
});
