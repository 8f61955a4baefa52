import assert from "node:assert/strict";
import { mock, test } from "node:test";

import { fromContentScript } from "./support.js";

const MARKER = "[baa:0a1b2c3d]";
const REQUEST = { chat: {}, text: "result", needs_account: true, marker: MARKER, since: 0 };

/** A chat that has just opened, whose editor and history come at the given times, in milliseconds. */
function slowPage(context, { editorAt, historyAt }) {
  mock.timers.enable({ apis: ["setTimeout", "Date"] });
  context.after(() => mock.timers.reset());
  const histories = new Map();
  const reports = [];
  Object.assign(globalThis, {
    document: { hidden: false },
    location: { pathname: "/chat/c" },
    site: { loginPath: /^\/login/ },
    controls: { visible: () => null, all: () => [] },
    uploads: { hasDraft: () => false },
    composer: { element: () => Date.now() >= editorAt, holds: () => false, text: () => "" },
    session: {
      arrivedAt: 0,
      turnAt: 0,
      account: "account",
      histories,
      tracker: { chat: { conversation_id: "c" } },
      shows: () => true,
      view: () => ({}),
      report: async (message) => reports.push(message),
    },
    async until(condition, timeoutMs = Infinity) {
      for (const end = Date.now() + timeoutMs; !condition() && Date.now() < end; ) {
        mock.timers.tick(100);
        if (Date.now() >= historyAt) histories.set("c", { turns: [{ markers: [MARKER] }] });
      }
      return condition() || null;
    },
  });
  return { inspection: fromContentScript("inspection.js", "inspection"), reports };
}

test("a page that is slow to show its editor still has time to load its history", async (context) => {
  const { inspection } = slowPage(context, { editorAt: 7_500, historyAt: 9_000 });

  assert.equal((await inspection.inspect(REQUEST)).marker, "present");
});

test("so has one whose editor appears after the delivery was held", async (context) => {
  const { inspection, reports } = slowPage(context, { editorAt: 30_000, historyAt: 31_000 });
  assert.equal((await inspection.inspect(REQUEST)).obstacle, "no_composer");
  assert.deepEqual(reports, [{ type: "cleared" }]);

  assert.equal((await inspection.inspect(REQUEST)).marker, "present");
});

test("a history that never loads is given up on before the background takes the tab for frozen", async (context) => {
  const { inspection } = slowPage(context, { editorAt: 7_900, historyAt: Infinity });

  assert.equal((await inspection.inspect(REQUEST)).marker, "unknown");
  assert.ok(Date.now() < 20_000);
});
