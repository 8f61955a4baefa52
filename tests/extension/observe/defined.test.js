// The reader of definitions, on a site that has no folder and no code.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./page.js";

const RULES = [
  { when: { event: "body", "data/busy": true }, end: "usage_limit", rejected: true },
  { when: { "data/error": { not: null } }, end: "error" },
  { append: "data/text", message_id: "data/id" },
  { when: { "data/done": true }, end: "final" },
];
const REQUEST = { path: "^/turn$", prompt: "body/prompt", conversation_id: "body/chat" };
const STOP = { requests: [{ path: "^/stop$", conversation_id: "body/chat" }], click: true };

const siteWith = (stream = {}) => ({
  platform: "own",
  origins: ["https://chat.own.test"],
  reading: { streams: [{ transport: "t", framing: "sse", requests: [REQUEST], rules: RULES, ...stream }], stop: STOP },
});
const ask = (page, chat = "k1", path = "/turn") => page.fetch(path, { body: JSON.stringify({ chat, prompt: "Hi" }) });

function connectFrame(text) {
  const header = Buffer.alloc(5);
  header.writeUInt32BE(Buffer.byteLength(text), 1);
  return Buffer.concat([header, Buffer.from(text)]);
}
const FRAMINGS = {
  sse: (text) => `data: ${text}\r\n\r\n`,
  lines: (text) => `${text}\n`,
  prefixed_lines: (text) => `0:${text}\n`,
  connect: connectFrame,
};
const spell = (framing, frames) =>
  Buffer.concat(frames.map((one) => Buffer.from(FRAMINGS[framing](typeof one === "string" ? one : JSON.stringify(one)))));
const sse = (...frames) => spell("sse", frames);
const WHOLE = [{ id: 2, text: "Voilà " }, { text: "🙂" }, { done: true }];

for (const framing of Object.keys(FRAMINGS)) {
  for (const [what, frames, how, outcome] of [
    ["a whole answer", WHOLE, "close", "Voilà 🙂"],
    ["an abort after the signal", WHOLE, "abort", "Voilà 🙂"],
    ["no signal", WHOLE.slice(0, 2), "close", "(cut)"],
    ["an abort", WHOLE.slice(0, 2), "abort", "(stopped)"],
    ["an error beside the signal", [WHOLE[0], { error: {}, done: true }], "close", "(error)"],
    ["a damaged frame", [WHOLE[0], '{"text": "lo', WHOLE[2]], "close", "(unreadable)"],
    ["two answers", [WHOLE[0], { id: 3, text: "b" }, WHOLE[2]], "close", "(ambiguous)"],
    ["a signal and no text", [WHOLE[2]], "close", "(unreadable)"],
    ["another format", [{ words: "a" }], "close", "(unreadable)"],
  ]) {
    test(`${framing}: ${what} gives ${outcome}, at any chunking`, async () => {
      const bytes = spell(framing, frames);
      for (const size of [1, 7, bytes.length]) {
        const page = openPage(siteWith({ framing }));
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
          bytes.subarray(i * size, (i + 1) * size),
        );
        await (await ask(page)).end(how, chunks);
        assert.deepEqual(page.outcomes(), [outcome]);
      }
    });
  }
}

for (const framing of ["sse", "prefixed_lines", "connect"]) {
  test(`${framing}: plain JSON under HTTP 200 is a refusal, and so is HTTP 429`, async () => {
    const page = openPage(siteWith({ framing }));
    await (await ask(page)).end("close", '{"busy":\n', " true}");
    await (await page.fetch("/turn", { body: "{}", status: 429 })).end("close", "Slow down");
    const endings = page.of("ended").map(({ reason, rejected }) => [reason, rejected]);
    assert.deepEqual(endings, Array(2).fill(["usage_limit", true]));
    assert.deepEqual(page.of("accepted"), []);
  });
}

for (const [how, stop] of Object.entries({
  request: (page) => ask(page, "k1", "/stop"),
  click: (page) => page.clickStop("k1"),
})) {
  test(`a stop ${how} ends its own chat's turn, though the stream completes, and no other chat's`, async () => {
    const page = openPage(siteWith());
    const streams = [await ask(page, "k1"), await ask(page, "k2")];
    await stop(page);
    for (const stream of streams) await stream.end("close", sse(...WHOLE));
    assert.deepEqual(page.outcomes(), ["(stopped)", "Voilà 🙂"]);
    assert.equal(page.of("final")[0].conversation_id, "k2");
  });
}

test("an answer's id counts once in each chat", async () => {
  const page = openPage(siteWith());
  for (const chat of ["k1", "k2", "k1"]) await (await ask(page, chat)).end("close", sse(...WHOLE));
  assert.deepEqual(
    page.of("final").map(({ conversation_id }) => conversation_id),
    ["k1", "k2"],
  );
});

test("a patch that names no place of the document makes the turn unreadable, and changes no prototype", async () => {
  const rules = [{ when: { "document/done": true }, replace: "document/parts/-1", end: "final" }];
  for (const [path, outcome] of [
    ["/parts/-1", "ab"],
    ["/missing/0", "(unreadable)"],
    ["/__proto__/done", "(unreadable)"],
  ]) {
    const page = openPage(siteWith({ patches: {}, rules }));
    const first = { op: "replace", path: "/", value: { parts: ["a"] } };
    const patches = [first, { op: "append", path, value: "b" }, { op: "add", path: ["done"], value: true }];
    await (await ask(page)).end("close", sse(...patches));
    assert.deepEqual(page.outcomes(), [outcome]);
  }
});

test("a socket that opened before the definition came carries two chats at once", async () => {
  const requests = [{ where: { "body/prompt": { not: null } }, prompt: "body/prompt", conversation_id: "body/chat" }];
  const site = siteWith({ framing: "websocket", socket: { path: "^/ws$", channel: "chat" }, requests });
  const page = openPage(site, { defined: false });
  const { socket, deliver, close } = page.socket("wss://chat.own.test/ws");
  page.define();
  for (const chat of ["k1", "k2"]) socket.send(JSON.stringify({ chat, prompt: "Hi" }));
  await deliver('{"chat":"k1","text":"a\\"}"}{"chat":"k2","text":"b"}');
  await deliver('{"chat":"k1","done":true}');
  await close();
  assert.deepEqual(page.outcomes(), ['a"}', "(cut)"]);
});

for (const via of ["fetch", "xhr"]) {
  test(`a turn by ${via} that is over before the definition comes is read, and the page never waits`, async () => {
    const page = openPage(siteWith(), { defined: false });
    const body = Buffer.from(JSON.stringify({ chat: "k1", prompt: "[baa:0123abcd] Hi" }));
    const stream = await page[via]("/turn", { body });
    body.fill(0);
    await stream.end("close", sse(...WHOLE));
    if (via === "fetch") assert.deepEqual(await stream.received, sse(...WHOLE));
    assert.deepEqual(page.events, []);

    page.define();
    await page.settle();
    assert.deepEqual(page.of("turn")[0].markers, ["[baa:0123abcd]"]);
    assert.deepEqual(page.outcomes(), ["Voilà 🙂"]);
  });
}

test("a repair reads a request in place of the site's own code, until it is taken back", async () => {
  const page = openPage("claude");
  const path = "/api/organizations/o/chat_conversations/k1/completion";
  page.define(siteWith({ requests: [{ path: "/([^/]+)/completion$", conversation_id: "groups/0" }] }));
  await (await ask(page, "k1", path)).end("close", sse(...WHOLE));
  page.define();
  await (await ask(page, "k1", path)).end("close", sse(...WHOLE));
  assert.deepEqual(page.outcomes(), ["Voilà 🙂", "(unreadable)"]);
});
