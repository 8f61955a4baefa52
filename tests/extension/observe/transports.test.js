// What holds for every transport alike.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { openPage } from "./page.js";
import { MARKER, TEXT, TRANSPORTS, split, sse } from "./wire.js";

const SEEDED = { seed: 20261225, numRuns: 60 };
const ending = fc.constantFrom("close", "fail", "abort");

for (const [name, { site, ask, reply, expected }] of Object.entries(TRANSPORTS)) {
  const bytes = Buffer.from(reply);
  // The line ends after the last frame are not part of it.
  const essential = typeof reply === "string" ? Buffer.byteLength(reply.trimEnd()) : bytes.length;

  async function play(chunks, how, status) {
    const page = openPage(site);
    const connection = await ask(page, `SECRET words ${MARKER}`, status);
    await connection.end(how, chunks);
    page.pass(600);
    return Object.assign(page, { received: await connection.received });
  }

  describe(name, () => {
    test("a turn is reported, accepted and answered under one id, and nothing private leaves the page", async () => {
      const page = await play(split(bytes, [1]), "close");
      const [turn, ...later] = page.events.filter(({ event }) => event !== "account" && event !== "loading");
      const { turn_id } = turn;
      assert.deepEqual([turn.event, turn.kind, turn.markers], ["turn", "send", [MARKER]]);
      assert.deepEqual(later.pop(), { event: "final", turn_id, raw_text: TEXT, ...expected });
      assert.deepEqual(later.pop(), { event: "accepted", turn_id, conversation_id: expected.conversation_id });
      assert.deepEqual(later, turn.conversation_id ? [] : [{ event: "accepted", turn_id, conversation_id: null }]);
      assert.doesNotMatch(JSON.stringify(page.events), /SECRET/);
    });

    test("a reply that is sent twice is reported once", async () => {
      assert.deepEqual((await play([bytes, bytes], "close")).outcomes(), [TEXT]);
    });

    test("an abort after the end changes nothing", async () => {
      assert.deepEqual((await play([bytes], "abort")).outcomes(), [TEXT]);
    });

    test("a lost connection is a cut", async () => {
      assert.deepEqual((await play([bytes.subarray(0, -30)], "fail")).outcomes(), ["(cut)"]);
    });

    for (const [format, body] of Object.entries({ events: sse({ kind: "word", w: "Hi" }), HTML: "<html>Hi</html>" })) {
      test(`a reply in unknown ${format} is unreadable`, async () => {
        assert.deepEqual((await play([body], "close")).outcomes(), ["(unreadable)"]);
      });
    }

    for (const [status, reason] of [
      [401, "login"],
      [413, "too_long"],
      [429, "usage_limit"],
      [500, "error"],
    ]) {
      test(`HTTP ${status} rejects the turn for ${reason}`, async () => {
        const page = await play([], "close", status);
        assert.deepEqual(
          page.of("ended").map((e) => [e.reason, e.status, e.rejected]),
          [[reason, status, true]],
        );
        assert.deepEqual(page.of("accepted"), []);
      });
    }

    test("any chunking gives the same answer", () =>
      fc.assert(
        fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }), async (sizes) => {
          assert.deepEqual((await play(split(bytes, sizes), "close")).outcomes(), [TEXT]);
        }),
        SEEDED,
      ));

    test("a truncated reply ends its turn once, with no answer, and is unreadable only if it closed normally", () =>
      fc.assert(
        fc.asyncProperty(fc.nat(essential - 1), ending, async (length, how) => {
          const outcomes = (await play([bytes.subarray(0, length)], how)).outcomes().join();
          assert.match(outcomes, how === "close" ? /^\((cut|stopped|unreadable)\)$/ : /^\((cut|stopped)\)$/);
        }),
        {
          ...SEEDED,
          examples: [
            [essential - 1, "close"],
            [0, "close"],
          ],
        },
      ));

    test("garbage ends its turn with no answer, and reaches the page unchanged", () =>
      fc.assert(
        fc.asyncProperty(
          fc.oneof(
            fc.uint8Array({ maxLength: 400 }),
            fc.array(fc.json()).map((all) => sse(...all)),
          ),
          async (junk) => {
            const page = await play([junk], "close");
            assert.deepEqual([page.of("final").length, page.of("ended").length], [0, 1]);
            if (page.received) assert.deepEqual(page.received, Buffer.from(junk));
          },
        ),
        SEEDED,
      ));

    test("a mutated reply still settles its turn, once", () => {
      const mutation = fc.tuple(fc.nat(bytes.length), fc.nat(8), fc.uint8Array({ maxLength: 4 }));
      return fc.assert(
        fc.asyncProperty(fc.array(mutation, { minLength: 1, maxLength: 4 }), ending, async (mutations, how) => {
          const splice = (all, [at, drop, put]) => Buffer.concat([all.subarray(0, at), put, all.subarray(at + drop)]);
          const page = await play([mutations.reduce(splice, bytes)], how);
          assert.equal([...page.of("final"), ...page.of("ended")].filter(({ turn_id }) => turn_id).length, 1);
        }),
        { ...SEEDED, numRuns: 150 },
      );
    });
  });
}
