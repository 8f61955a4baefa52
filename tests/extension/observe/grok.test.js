import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, grok } from "./wire.js";

const { chunk, created, done, frame, item } = grok;
const streamError = (kind) => ({ type: "response.grok.output", response_id: "a1", output: { stream_error: { kind } } });
const STOP = "/rest/app-chat/conversations/k1/stop-inflight-responses";

async function asked() {
  const page = openPage("grok");
  const socket = grok.connect(page);
  await socket.ask(`SECRET words ${MARKER}`);
  return { page, socket };
}

test("a turn is answered at response.done, without its thinking, and nothing private leaves the page", async () => {
  const { page, socket } = await asked();
  const card = { type: "response.chunk", response_id: "a1", chunk: { tool_result: { text: "SECRET" } } };
  await socket.hear(created(), chunk("SECRET", "a1", "THINKING"), chunk("Vo"), card, chunk(TEXT.slice(2)));
  assert.deepEqual(page.outcomes(), []);
  await socket.hear(done(), chunk("SECRET", "", "NOTETAKER_HEADER"), done());
  await socket.close();

  const about = { turn_id: page.of("turn")[0].turn_id, conversation_id: "k1" };
  const transport = "websocket";
  assert.deepEqual(page.events, [
    { event: "account", account_id: "u7" },
    { event: "turn", ...about, kind: "send", markers: [MARKER], transport },
    { event: "accepted", ...about },
    { event: "final", ...about, transport, assistant_message_id: "a1", raw_text: TEXT, model: "fast" },
  ]);
});

test("any text gives the same answer, however its frames are joined in messages", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(fc.oneof(fc.string(), fc.json(), fc.constantFrom("}{", '"}', "\\")), fc.boolean())),
      async (pieces) => {
        const { page, socket } = await asked();
        const messages = [frame(created()) + frame(chunk("Go"))];
        for (const [text, joined] of pieces) messages.push((joined ? messages.pop() : "") + frame(chunk(text)));
        for (const message of [...messages, frame(done())]) await socket.deliver(message);
        assert.deepEqual(page.outcomes(), [`Go${pieces.map(([text]) => text).join("")}`]);
      },
    ),
    { seed: 1, numRuns: 40 },
  ));

for (const [what, act, reason] of [
  ["a usage limit", ({ socket }) => socket.hear(streamError("usage_limit_reached")), "usage_limit"],
  ["another error in the stream", ({ socket }) => socket.hear(streamError("internal")), "error"],
  ["an error event", ({ socket }) => socket.hear({ type: "error" }), "error"],
  ["an error that names no chat", ({ socket }) => socket.deliver('{"event":{"type":"error"}}'), "error"],
  ["a failed response", ({ socket }) => socket.hear(done("a1", "failed")), "error"],
  ["a status that is not known", ({ socket }) => socket.hear(done("a1", "incomplete")), "error"],
  ["the end of the session", ({ socket }) => socket.hear({ type: "session.ended" }), "cut"],
  ["the stop request", ({ page }) => page.fetch(STOP), "stopped"],
  ["a cancel frame", ({ socket }) => socket.say({ type: "response.cancel" }), "stopped"],
  ["a click on Stop", ({ page }) => page.clickStop("k1"), "stopped"],
  ["a second response", ({ socket }) => socket.hear(created("a2")), "ambiguous"],
  ["a second response that echoes no request", ({ socket }) => socket.hear(created("a2", null)), "ambiguous"],
  ["text of a response that never began", ({ socket }) => socket.hear(chunk("Other", "a9")), "ambiguous"],
  ["text of no response", ({ socket }) => socket.hear(chunk("Other", "")), "unreadable"],
  ["a damaged frame", ({ socket }) => socket.deliver(frame(chunk("More")).slice(0, -3)), "unreadable"],
]) {
  test(`after ${what}, a response that ends as completed is no answer`, async () => {
    const { page, socket } = await asked();
    await socket.hear(created(), chunk(TEXT));
    await act({ page, socket });
    await socket.hear(done());
    assert.deepEqual(page.outcomes(), [`(${reason})`]);
    assert.equal(page.of("ended")[0].rejected, undefined);
  });
}

test("a closed socket cuts its turn", async () => {
  const { page, socket } = await asked();
  await socket.hear(created(), chunk(TEXT));
  await socket.close();
  assert.deepEqual(page.outcomes(), ["(cut)"]);
});

test("an error before the response rejects the turn, whatever else the session has said", async () => {
  const { page, socket } = await asked();
  await socket.hear({ type: "conversation.attached", conversation: { id: "k1" } }, { type: "error" });
  assert.deepEqual([page.of("accepted"), page.of("ended")[0].rejected], [[], true]);
});

test("a response in an unknown format is unreadable after a wait, and a slow one is waited for", async () => {
  const [changed, slow] = [await asked(), await asked()];
  await changed.socket.hear({ type: "answer.begun" });
  await slow.socket.hear(created());
  for (const { page } of [changed, slow]) page.pass(600);
  await slow.socket.hear(chunk(TEXT), done());
  assert.deepEqual([changed.page.outcomes(), slow.page.outcomes()], [["(unreadable)"], [TEXT]]);
});

test("the rest of a stopped response is no part of the next one", async () => {
  const { page, socket } = await asked();
  await socket.hear(created(), chunk("Old"));
  await page.fetch(STOP);
  await socket.ask("Again", { event_id: "e2" });
  await socket.hear(chunk("Old"), created("a2", "e2"), chunk("New", "a2"), chunk("Old"), done(), done("a2"));
  assert.deepEqual(page.outcomes(), ["(stopped)", "New"]);
});

test("two chats on one socket keep their own answers, and a stop ends only its own", async () => {
  const { page, socket } = await asked();
  await socket.ask("Other", { session_id: "k2", event_id: "e2" });
  for (const [first, second] of [
    [created(), created("a2", "e2")],
    [chunk("One"), chunk("Two", "a2")],
  ]) {
    await socket.deliver(frame(first) + frame(second, "k2"));
  }
  await page.fetch(STOP);
  await socket.deliver(frame(done()) + frame(done("a2"), "k2"));
  assert.deepEqual([page.outcomes(), page.of("final")[0].conversation_id], [["(stopped)", "Two"], "k2"]);
});

test("a response that this page did not ask for is not read, since another may have stopped it", async () => {
  const page = openPage("grok");
  await grok.connect(page).hear(created(), chunk(TEXT), done());
  assert.deepEqual(page.outcomes(), []);
});

test("a prompt that goes ahead of its request is one send, and a request with none is a regenerate", async () => {
  const page = openPage("grok");
  const socket = grok.connect(page);
  await socket.say({ type: "conversation.item.create", item: item(MARKER) });
  await socket.say({ type: "response.create", event_id: "e1" });
  await socket.hear(created(), chunk("One"), done());
  await socket.say({ type: "response.create", event_id: "e2", parent_response_id: "u1" });
  await socket.hear(created("a2", "e2"), chunk("Two", "a2"), done("a2"));
  assert.deepEqual(
    page.of("turn").map(({ kind, markers }) => [kind, ...markers]),
    [["send", MARKER], ["regenerate"]],
  );
  assert.deepEqual(page.outcomes(), ["One", "Two"]);
});

test("history shows markers and makes an edit known, but gives no answer and is never complete", async () => {
  const page = openPage("grok");
  const socket = grok.connect(page);
  await socket.say({ type: "session.create", session: { x_grok: { conversation_id: "k1" } } }, null);
  const answer = { role: "assistant", x_grok: { output_chunks: [chunk(TEXT).chunk] } };
  const items = [item("SECRET"), answer, item(MARKER), answer].map((one, n) => ({ ...one, id: `m${n}` }));
  await socket.hear(...items.map((item) => ({ type: "conversation.history.item", item })));
  await socket.hear({ type: "conversation.history.done" });
  assert.deepEqual(page.events.slice(1), [
    ...loadingOf("k1"),
    { event: "history", conversation_id: "k1", complete: false, turns: [{ markers: [MARKER], answer: null }] },
  ]);

  for (const parent_response_id of ["m3", "m1"]) await socket.ask("New", { parent_response_id });
  assert.deepEqual(
    page.of("turn").map(({ kind }) => kind),
    ["send", "edit"],
  );
});
