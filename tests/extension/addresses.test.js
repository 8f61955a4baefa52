import assert from "node:assert/strict";
import { test } from "node:test";
import { fetchFrom } from "../../bridge/extension/common/api.js";
import { serverOrigin } from "../../bridge/extension/common/pairing.js";
import { siteAt } from "../../bridge/extension/common/sites.js";
import { sites } from "./support.js";

for (const [url, id] of [
  ["https://chatgpt.com/", null],
  ["https://chatgpt.com/c/6a-1b", "6a-1b"],
  ["https://chatgpt.com/g/g-p-12-notes/c/6a-1b", "6a-1b"],
  // A new chat passes through this address.
  ["https://chatgpt.com/c/local-chatgpt%3A00000000-0000-4000-8000-000000000001", null],
  ["https://chatgpt.com/share/6a-1b", null],
  ["https://gemini.google.com/app", null],
  ["https://gemini.google.com/app/0f3a", "c_0f3a"],
  ["https://gemini.google.com/u/1/app/0f3a", "c_0f3a"],
  ["https://gemini.google.com/gem/abc123", null],
  ["https://gemini.google.com/gem/abc123/0f3a", "c_0f3a"],
  ["https://claude.ai/new", null],
  ["https://claude.ai/chat/6a-1b", "6a-1b"],
]) {
  test(`${url} is ${id ? `the chat ${id}, which can be opened again` : "no saved chat"}`, () => {
    const site = siteAt(url, sites);
    assert.equal(site.conversationId(new URL(url).pathname), id);
    if (id) assert.equal(site.conversationId(site.chatPath(id)), id);
  });
}

test("a host that only starts like a site's is no site", () => {
  assert.equal(siteAt("https://claude.ai.example.test/new", sites), undefined);
});

test("a model's name stays one value in a new chat's address", () => {
  assert.equal(sites.claude.newChatPath("a&q=b"), "/new?model=a%26q%3Db");
});

for (const [typed, origin] of [
  [" 127.0.0.1:8722 ", "http://127.0.0.1:8722"],
  ["https://desk.example.test/console/", "https://desk.example.test"],
]) {
  test(`"${typed}" names the server ${origin}`, () => assert.equal(serverOrigin(typed), origin));
}

for (const typed of ["", "ftp://desk.example.test", "two words"]) {
  test(`"${typed}" is refused as a server's address`, () => assert.throws(() => serverOrigin(typed), /address/));
}

test("the token is not sent to an attachment's address on another host", async (t) => {
  const fetch = t.mock.method(globalThis, "fetch", async () => new Response());
  const server = { url: "https://desk.example.test", token: "secret" };
  await assert.rejects(fetchFrom(server, "GET", "//other.example.test/file"), /not on the paired server/);
  assert.equal(fetch.mock.callCount(), 0);
});
