import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { openPage } from "./page.js";
import { MARKER, TEXT, TRANSPORTS, chatgpt, gemini, sse } from "./wire.js";

const REPLY = sse(...chatgpt.frames(TEXT));
const POST = { method: "POST", body: chatgpt.request(MARKER) };

/** A ChatGPT page on the real fetch, and a server that writes `content` and leaves the response open. */
async function served(t, content) {
  const seen = {};
  const server = createServer(async (request, response) => {
    seen.body = Buffer.concat(await request.toArray());
    seen.closed = once(response, "close");
    response.writeHead(200, { "x-trace": "7" }).write(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const page = openPage("chatgpt");
  page.network.answer = fetch;
  return { page, seen, url: `http://127.0.0.1:${server.address().port}${chatgpt.URL}` };
}

for (const site of ["chatgpt", "gemini", "claude"]) {
  test(`the ${site} scripts leave no global behind`, () => assert.deepEqual(openPage(site).leftGlobals(), []));
}

test("a request that is no turn gets the browser's own promise", () => {
  const page = openPage("chatgpt");
  const promise = new Promise(() => {});
  page.network.answer = () => promise;
  for (const url of ["/api/auth/session", `${chatgpt.URL}/init`, `${chatgpt.URL}/k1/stream_status`, "http://["]) {
    assert.equal(page.window.fetch(url, POST), promise);
  }
});

test("a failed fetch rejects with the browser's own error, and is not a rejection by the site", async () => {
  const page = openPage("chatgpt");
  const error = new TypeError("Failed to fetch");
  page.network.answer = () => Promise.reject(error);
  await assert.rejects(page.window.fetch(chatgpt.URL, POST), (thrown) => thrown === error);
  await page.settle();
  page.pass(10);
  assert.deepEqual(
    page.of("ended").map(({ reason, rejected }) => [reason, rejected]),
    [["cut", undefined]],
  );
});

test("a streamed response, and its clone, look as the network made them", async (t) => {
  const { page, url } = await served(t, REPLY);
  const response = await page.window.fetch(url, POST);
  for (const each of [response, response.clone()]) {
    assert.ok(each instanceof Response);
    assert.deepEqual([each.url, each.type, each.status, each.statusText], [url, "basic", 200, "OK"]);
    assert.equal(each.headers.get("x-trace"), "7");
  }
});

for (const [form, request] of Object.entries({
  "a Request": (url) => [new Request(url, POST)],
  "a URL and bytes": (url) => [new URL(url), { method: "post", body: Buffer.from(POST.body) }],
  "a Blob": (url) => [url, { method: "POST", body: new Blob([POST.body]) }],
  gzip: (url) => [url, { method: "POST", body: gzipSync(POST.body) }],
})) {
  test(`a body sent as ${form} is read, and reaches the server whole`, async (t) => {
    const { page, seen, url } = await served(t, REPLY);
    await page.window.fetch(...request(url));
    await page.settle();
    assert.deepEqual(seen.body, Buffer.from(await new Request(...request(url)).arrayBuffer()));
    assert.deepEqual(page.of("turn")[0].markers, [MARKER]);
  });
}

test("a page that aborts on the end frame gets its AbortError, and the answer is still reported", async (t) => {
  const { page, url } = await served(t, REPLY);
  const aborter = new AbortController();
  const reader = (await page.window.fetch(url, { ...POST, signal: aborter.signal })).body.getReader({ mode: "byob" });
  for (let size = 0; size < Buffer.byteLength(REPLY);) size += (await reader.read(new Uint8Array(64))).value.length;
  aborter.abort();
  await assert.rejects(reader.read(new Uint8Array(1)), { name: "AbortError" });
  await page.settle();
  assert.deepEqual(page.outcomes(), [TEXT]);
});

test("a page that cancels its reader closes the connection, which is a stop", async (t) => {
  const { page, seen, url } = await served(t, sse(chatgpt.start(0, "Hal")));
  await (await page.window.fetch(url, POST)).body.cancel();
  await seen.closed;
  await page.settle();
  assert.deepEqual(page.outcomes(), ["(stopped)"]);
});

for (const [action, act] of Object.entries({ aborts: (xhr) => xhr.abort(), reuses: (xhr) => xhr.open("GET", "/") })) {
  test(`a page that ${action} its XMLHttpRequest from its own listener loses no answer`, async () => {
    const page = openPage("gemini");
    const xhr = new page.window.XMLHttpRequest();
    xhr.addEventListener("readystatechange", () => act(xhr), { once: true });
    xhr.open("POST", gemini.STREAM);
    xhr.send(gemini.form("hi"));
    xhr.change({ readyState: 3, status: 200, responseText: TRANSPORTS["Gemini StreamGenerate"].reply });
    await page.settle();
    assert.deepEqual(page.outcomes(), [TEXT]);
  });
}

test("a WebSocket keeps its class, and can be extended", () => {
  const { WebSocket } = openPage("chatgpt").window;
  class Reconnecting extends WebSocket {}
  assert.equal(new WebSocket("wss://ws.chatgpt.com/").constructor, WebSocket);
  assert.ok(new Reconnecting("wss://ws.chatgpt.com/") instanceof Reconnecting);
});

for (const [text, markers] of [
  ["\\[baa:0123abcd\\]", [MARKER]],
  ["[baa\u200b:0123\ufeffabcd]", [MARKER]],
  [`${MARKER} and [baa:ffffffff]`, [MARKER, "[baa:ffffffff]"]],
  ["[baa:0123abc] [baa:0123ABCD] baa:0123abcd", []],
]) {
  test(`the markers of ${JSON.stringify(text)}`, async () => {
    const page = openPage("chatgpt");
    await page.fetch(chatgpt.URL, { body: chatgpt.request(text) });
    assert.deepEqual(page.of("turn")[0].markers, markers);
  });
}

test("the observers say that they have caught up only after the traffic so far", async () => {
  const page = openPage("chatgpt");
  const { document } = page.window;
  page.network.answer = () => new Promise(() => {});
  const caughtUp = new Promise((resolve) => {
    document.addEventListener("conductor:caught-up", ({ detail }) => resolve([detail, page.of("turn").length]));
  });

  page.window.fetch(chatgpt.URL, POST);
  document.dispatchEvent(new CustomEvent("conductor:catch-up", { detail: "token" }));

  assert.deepEqual(await caughtUp, ["token", 1]);
});
