import assert from "node:assert/strict";
import { mock, test } from "node:test";

import { contentScript } from "./support.js";

const MARKER = "[baa:0a1b2c3d]";
const REQUEST = { chat: {}, text: "result", needs_account: true, marker: MARKER, since: 0 };

/** A chat that has just opened: when, in milliseconds, its editor shows, and its history is asked for, comes and shows. */
function slowPage(context, { editorAt = 0, askedAt = Infinity, historyAt, shownAt = Infinity }) {
  mock.timers.enable({ apis: ["setTimeout", "Date"] });
  context.after(() => mock.timers.reset());
  const histories = new Map();
  const reports = [];
  Object.assign(globalThis, {
    document: { hidden: false },
    location: { pathname: "/chat/c" },
  });
  const { inspection } = contentScript("inspection.js", {
    site: { loginPath: /^\/login/, pathOf: ({ pathname }) => pathname, conversationId: () => "c" },
    controls: { visible: () => null, all: () => (Date.now() >= shownAt ? [{}] : []) },
    uploads: { hasDraft: () => false },
    composer: { element: () => Date.now() >= editorAt, holds: () => false, text: () => "" },
    tab: {
      arrivedAt: 0,
      turnAt: 0,
      account: "account",
      histories,
      loading: { has: () => Date.now() >= askedAt && Date.now() < historyAt },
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
  return { inspection, reports };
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

for (const [name, times, obstacle, clearAt] of [
  ["that shows its messages is ready at once", { askedAt: 0, historyAt: 0, shownAt: 0 }, null, 0],
  ["waits for its history", { askedAt: 0, historyAt: 5_000, shownAt: 5_000 }, null, 5_000],
  ["waits for a history that has come to be drawn", { askedAt: 0, historyAt: 5_000, shownAt: 7_000 }, null, 7_000],
  ["that never asks for a history is ready after a while", { historyAt: Infinity }, null, 3_000],
  ["whose transcript cannot be found is ready after a while", { askedAt: 0, historyAt: 1_000 }, null, 4_000],
  ["is held while its history is slow", { askedAt: 0, historyAt: 60_000 }, "no_composer", 60_000],
  ["is held when it asks for its history late", { askedAt: 2_000, historyAt: 2_900 }, "no_composer", 2_900],
]) {
  test(`a past chat ${name}`, async (context) => {
    const { inspection } = slowPage(context, times);

    const seen = await inspection.inspect({ ...REQUEST, marker: null });

    assert.deepEqual([seen.obstacle, Date.now()], [obstacle, clearAt]);
  });
}
