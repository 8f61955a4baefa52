import assert from "node:assert/strict";
import { test } from "node:test";
import { addableIn } from "../../bridge/extension/popup/adding.js";

for (const [url, origin] of [
  ["https://bank.example.test/account?id=1", "https://bank.example.test"],
  ["http://127.0.0.1:8080/", "http://127.0.0.1:8080"],
  ["http://localhost:8722/admin/", null],
  ["http://127.5.6.7:40000/", null],
  ["about:blank", null],
]) {
  test(`the popup on ${url} offers to add ${origin ?? "nothing"}, and asks the server nothing`, async (t) => {
    // A request to the server begins by reading the pairing from there.
    const { open } = (globalThis.indexedDB = { open: t.mock.fn(() => assert.fail("The server was asked.")) });
    globalThis.chrome = { tabs: { get: async () => ({ url }) } };

    const page = await addableIn(7, "http://127.0.0.1:8722");

    assert.deepEqual([page, open.mock.callCount()], [origin && { tab_id: 7, origin, replaces: null }, 0]);
  });
}
