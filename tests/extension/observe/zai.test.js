import assert from "node:assert/strict";
import { test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { assertReplays } from "./reports.js";
import { MARKER, TEXT, split, sse } from "./wire.js";

const CHAT = "29fafdce-70c1-4d24-bac4-7dceeb6efc70";
const completion = (data) => sse({ type: "chat:completion", data });
const delta = (phase, delta_content) => completion({ phase, delta_content });
const edit = (edit_index, edit_content, phase = "other") => completion({ phase, edit_index, edit_content });
const done = (more) => completion({ phase: "done", done: true, ...more });
const WRITTEN = delta("answer", TEXT);
const FAILURE = { code: "INTERNAL_ERROR", detail: "No" };
const DETAILS = '<details type="reasoning">\n> Hm 👋';

function ask(page, more) {
  const messages = [
    ["user", "[baa:00000000]"],
    ["assistant", "Hi"],
    ["user", `Go ${MARKER}`],
  ];
  const body = { chat_id: CHAT, id: "m2", model: "glm", current_user_message_parent_id: "m0", ...more };
  return page.fetch(`/api/v2/chat/completions?user_id=u1&token=hunter-two`, {
    body: JSON.stringify({ messages: messages.map(([role, content]) => ({ role, content })), ...body }),
  });
}

for (const [name, frames, outcome] of [
  [
    "text goes on after usage",
    [delta("answer", "Göod"), completion({ phase: "other", usage: {} }), delta("answer", " day"), done()],
    "Göod day",
  ],
  [
    "thinking and tools are left out",
    [delta("thinking", "Hm"), WRITTEN, delta("tool_call", "a"), delta("tool_response", "b"), done()],
    TEXT,
  ],
  [
    "a subagent's words and end are left out",
    [
      completion({ phase: "answer", delta_content: "no", scope: "subagent" }),
      done({ scope: "subagent" }),
      WRITTEN,
      done(),
    ],
    TEXT,
  ],
  [
    "an edit counts in UTF-16 units",
    [delta("answer", "👋 bad"), edit(3, "good"), delta("answer", " day"), done()],
    "👋 good day",
  ],
  [
    "content replaces it all",
    [delta("thinking", "Hm"), WRITTEN, completion({ phase: "answer", content: "New" }), done()],
    "New",
  ],
  [
    "an edit counts the leading thinking, which is dropped",
    [
      delta("thinking", DETAILS),
      edit(DETAILS.length, "\n</details>\nGood", "answer"),
      delta("answer", " d"),
      edit(DETAILS.length + 17, "day"),
      done(),
    ],
    "Good day",
  ],
  ["an answer's own details are kept", [delta("answer", "<details>a</details>b"), done()], "<details>a</details>b"],
  ["an edit past the end", [WRITTEN, edit(TEXT.length + 1, "x"), done()], "(unreadable)"],
  ["an edit with no index", [WRITTEN, edit(undefined, "x"), done()], "(unreadable)"],
  [
    "an edit that leaves bare thinking in the text",
    [delta("thinking", TEXT), delta("answer", "ab"), edit(TEXT.length + 1, "c"), done()],
    "(unreadable)",
  ],
  ["an edit by a tool", [WRITTEN, edit(TEXT.length, "found", "tool_call"), done()], "(unreadable)"],
  ["thinking that never closes", [edit(0, DETAILS + TEXT, "answer"), done()], "(unreadable)"],
  [
    "thinking that closes twice",
    [edit(0, `${DETAILS}</details>${TEXT}</details>Hi`, "answer"), done()],
    "(unreadable)",
  ],
  ["thinking alone", [delta("thinking", TEXT), done()], "(unreadable)"],
  ["usage is no end", [WRITTEN, completion({ phase: "other", usage: {} })], "(cut)"],
  ["a subagent's end is no end", [WRITTEN, done({ scope: "subagent" })], "(cut)"],
  ["half of the end signal", [WRITTEN, done({ done: false }), done({ phase: "other" })], "(cut)"],
  ["an error beside done", [WRITTEN, done({ error: FAILURE })], "(error)"],
  ["an error further in", [WRITTEN, done({ data: { error: FAILURE } })], "(error)"],
  ["an error further out", [WRITTEN, sse({ error: FAILURE }), done()], "(error)"],
  ["another format", [sse({ said: TEXT })], "(unreadable)"],
]) {
  test(name, async () => {
    for (const size of [1, 7, Infinity]) {
      const page = openPage("zai");
      await (await ask(page)).end("close", split(frames.join(""), [size]));
      page.pass(10);
      assert.deepEqual(page.outcomes(), [outcome]);
    }
  });
}

test("an abort stops an answer only before its end", async () => {
  const page = openPage("zai");
  await (await ask(page)).end("abort", WRITTEN);
  await (await ask(page, { id: "m4" })).end("abort", WRITTEN, done());
  assert.deepEqual(page.outcomes(), ["(stopped)", TEXT]);
});

test("the ids, the model and the account come from the request, and its credential goes nowhere", async () => {
  const page = openPage("zai");
  await page.load("/api/v1/auths/", JSON.stringify({ id: "u1", token: "hunter-two" }));
  await (await ask(page)).end("close", WRITTEN, done());

  const [{ conversation_id, assistant_message_id, model }] = page.of("final");
  assert.deepEqual([conversation_id, assistant_message_id, model], [CHAT, "m2", "glm"]);
  assert.deepEqual([page.of("turn")[0].markers, page.of("account").at(-1).account_id], [[MARKER], "u1"]);
  const report = await page.report();
  assert.match(report, /chat\/completions/);
  assert.doesNotMatch(JSON.stringify(page.events) + report, /hunter/);
});

test("a history shows which turns were sent, and gives no answer, since a stopped one may look whole", async () => {
  const page = openPage("zai");
  const data = {
    m1: { role: "user", content: MARKER },
    m2: { role: "assistant", parentId: "m1", done: true, content_blocks: [{ type: "text", content: TEXT }] },
  };
  await page.load(`/api/v1/chats/${CHAT}`, "{}");
  await page.load(`/api/v1/chats/${CHAT}/messages/batch`, JSON.stringify({ data }), { method: "POST", body: "{}" });

  const turns = [{ markers: [MARKER], answer: null }];
  const history = { event: "history", conversation_id: CHAT, complete: false, turns };
  assert.deepEqual(page.events, [...loadingOf(CHAT), ...loadingOf(CHAT), history]);
});

test("a site report replays an answer, a cut and a failure", async () => {
  for (const body of [
    delta("thinking", "Hm") + WRITTEN + done(),
    WRITTEN + done({ scope: "subagent" }),
    done({ error: FAILURE }),
  ]) {
    const page = openPage("zai");
    await (await ask(page)).end("close", split(body, [50]));
    await assertReplays("zai", page);
  }
});
