import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, gemini } from "./wire.js";

const { array, envelope, lines, snapshot, batch, candidate } = gemini;

async function generate(page, envelopes, { text = "hi", ids, how = "close" } = {}) {
  await (await page.xhr(gemini.STREAM, { body: gemini.form(text, ids) })).end(how, lines(...envelopes));
  return page;
}

describe("snapshots", () => {
  const running = envelope(array("```baa\nhalf\n```", { state: 1 }));
  const title = envelope([null, ["c_1a", "r_2b"], { 11: ["A title"] }]);
  const failure = (code) => ["wrb.fr", null, null, null, null, [8, null, [["BardErrorInfo", [code]]]]];
  const drafts = array("first").with(4, [candidate("first", 2), candidate("second", 2, "rc_4d")]);

  for (const [name, envelopes, outcome, how] of [
    ["the last replaces the earlier, and a title does not clear it", [running, envelope(array(TEXT)), title], TEXT],
    ["only the first draft counts", [envelope(drafts)], "first"],
    ["the closing envelopes do not finish a reply", [running, title, ["di", 1], ["e", 4]], "(cut)"],
    ["an abort is a stop", [running], "(stopped)", "abort"],
    ["one flag without the other", [envelope(array(TEXT, { final: false }))], "(unreadable)"],
    ["ids with no candidate to the end", [title, ["e", 4]], "(unreadable)"],
    ["a usage limit", [failure(1037)], "(usage_limit)"],
    ["a passing fault", [running, failure(1013)], "(error)"],
  ]) {
    test(name, async () =>
      assert.deepEqual((await generate(openPage("gemini"), envelopes, { how })).outcomes(), [outcome]),
    );
  }

  test("a regenerated answer that keeps its response id gets an id of its own", async () => {
    const page = await generate(openPage("gemini"), [envelope(array("one"))]);
    await generate(page, [envelope(array("two", { candidate: "rc_4d" }))]);
    assert.deepEqual(
      page.of("final").map((final) => final.assistant_message_id),
      ["r_2b", "r_2b/rc_4d"],
    );
  });

  test("after one parent, the same prompt is a regeneration and another is an edit", async () => {
    const page = openPage("gemini");
    for (const [text, parent] of [
      ["a", "r_1"],
      ["a", "r_1"],
      ["b", "r_1"],
      ["b", "r_2"],
    ]) {
      await generate(page, [], { text, ids: ["c_1a", parent, "rc_1"] });
    }
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "regenerate", "edit", "send"],
    );
  });
});

describe("WebChannel", () => {
  const PROMPT = { 2: { 9: { 1: MARKER } } };
  const half = snapshot("Voi", { state: 1 });
  const terminate = (page) => page.xhr(gemini.channel("SID=s1&TYPE=terminate"), { method: "GET" });

  async function ask(content, options) {
    const page = openPage("gemini", options);
    await gemini.submit(page, PROMPT);
    const downlink = await gemini.listen(page);
    await downlink.write(content);
    return { page, downlink };
  }

  test("the answer is reported while the GET is still open", async () => {
    assert.deepEqual((await ask(snapshot(TEXT))).page.outcomes(), [TEXT]);
  });

  for (const how of ["close", "fail", "abort"]) {
    test(`a GET that is reopened after a ${how} may repeat items`, async () => {
      const { page, downlink } = await ask(half + snapshot(TEXT).slice(0, 40));
      await downlink.end(how);
      const reopened = await gemini.listen(page);
      page.pass(600);
      await reopened.end("close", half, snapshot(TEXT));
      await (await gemini.listen(page)).end("close", snapshot(TEXT));
      page.pass(600);
      assert.deepEqual(page.outcomes(), [TEXT]);
      assert.equal(page.of("final")[0].turn_id, page.of("turn")[0].turn_id);
    });
  }

  for (const [name, content, outcome] of [
    ["half a reply", half, "(stopped)"],
    ["acknowledgements", batch("CgA="), "(stopped)"],
    ["a response that has moved", batch({ 2: { 8: { 1: TEXT } } }), "(unreadable)"],
  ]) {
    test(`a session terminated after ${name}`, async () => {
      const { page } = await ask(content);
      await terminate(page);
      assert.deepEqual(page.outcomes(), [outcome]);
    });
  }

  test("the late end of a stopped reply does not answer the next turn", async () => {
    const { page, downlink } = await ask(half);
    await gemini.submit(page, { 2: { 9: { 1: "next" } } });
    await downlink.write(snapshot("stale"), snapshot(TEXT, { response: "r_9", candidate: "rc_9" }));
    assert.deepEqual(page.outcomes(), ["(stopped)", TEXT]);
  });

  test("a repeated POST and one with no prompt are not turns", async () => {
    const { page } = await ask("");
    await gemini.submit(page, PROMPT);
    await gemini.submit(page, { 3: { 1: 1 } });
    assert.equal(page.of("turn").length, 1);
  });

  for (const [name, fields] of Object.entries({
    "the earlier place": { 1: { 8: { 5: { 1: { 1: { 1: MARKER } } } } } },
    "an unknown place": { 5: { 1: MARKER } },
  })) {
    test(`a prompt in ${name}, in the POST that opens the session`, async () => {
      const page = openPage("gemini");
      const body = gemini.upload({ ...fields, 11: "c_1a", 12: 1 });
      await (await page.xhr(gemini.channel("RID=1"), { body })).end("close", '25\n[[0,["c","s1","",8,12]]]\n');
      await (await gemini.listen(page)).write(snapshot(TEXT));
      const [turn] = page.of("turn");
      assert.deepEqual([turn.markers, turn.conversation_id], [[MARKER], "c_1a"]);
      assert.equal(page.of("final")[0].turn_id, turn.turn_id);
    });
  }

  test("a request that names no conversation is in the one of the address", async () => {
    assert.equal((await ask("", { path: "/u/1/app/1a" })).page.of("turn")[0].conversation_id, "c_1a");
  });
});

describe("history and account", () => {
  const past = (id, text, seconds, state = 2) => [
    ["c_1a", id],
    null,
    [[text]],
    [[candidate("draft", 2, "rc_0"), candidate(TEXT, state)], null, null, "rc_3c", { 10: state === 2, 22: "3 Pro" }],
    [seconds, 0],
  ];
  const listed = [past("r_3", "[baa:ffffffff]", 30, 1), past("r_2b", MARKER, 20), past("r_1", "plain", 10)];
  const turns = [
    { markers: [MARKER], answer: { assistant_message_id: "r_2b", raw_text: TEXT, model: "3 Pro" } },
    { markers: ["[baa:ffffffff]"], answer: null },
  ];

  for (const [name, payload, cursor, expected] of [
    ["the latest turns", [listed], null, [{ complete: true, turns }]],
    ["an older page", [listed], "cursor", [{ complete: false, turns }]],
    ["no turns", [], null, [{ complete: true, turns: [] }]],
    ["a new shape", [[{ text: MARKER }]], null, []],
  ]) {
    test(name, async () => {
      const page = openPage("gemini");
      const call = ["hNvQHb", JSON.stringify(["c_1a", 10, cursor])];
      const body = new URLSearchParams({ "f.req": JSON.stringify([[call]]) });
      await (await page.xhr(gemini.HISTORY, { body })).end("close", lines(envelope(payload, "hNvQHb")));
      assert.deepEqual(page.events, [
        ...loadingOf("c_1a"),
        ...expected.map((each) => ({ event: "history", conversation_id: "c_1a", ...each })),
      ]);
    });
  }

  for (const [data, accounts] of [
    [{ S06Grb: "42", SNlM0e: "SECRET" }, ["42"]],
    [{ S06Grb: "" }, [null]],
    [undefined, []],
  ]) {
    test(`the account in ${JSON.stringify(data)}`, async () => {
      const page = openPage("gemini", { globals: { WIZ_global_data: data } });
      page.window.document.dispatchEvent(new Event("DOMContentLoaded"));
      await page.settle();
      assert.deepEqual(
        page.events,
        accounts.map((account_id) => ({ event: "account", account_id })),
      );
    });
  }
});
