import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, chatgpt, sse } from "./wire.js";

const { END, CLOSE, add, start, append, message, frames, request } = chatgpt;
const whole = (c, text, more) => add(c, message(text, { id: `m${c}`, ...more }));
const finishing = (type) => ({ p: "/message/metadata", o: "append", v: { finish_details: { type } } });

async function send(page, content, { how = "close", ...more } = {}) {
  await (await page.fetch(chatgpt.URL, { body: request("hi", more) })).end(how, content);
  return page;
}

async function resume(page, content, status) {
  const body = JSON.stringify({ conversation_id: "k1" });
  await (await page.fetch(`${chatgpt.URL}/resume`, { body, status })).end("close", content);
}

describe("which message is the answer", () => {
  const others = [
    { author: { role: "user" } },
    { author: { role: "system" } },
    { author: { role: "tool" } },
    { recipient: "python" },
    { channel: "commentary" },
    { channel: "analysis" },
    { content: { content_type: "thoughts", parts: ["no"] } },
    { end_turn: false },
    { metadata: { is_thinking_preamble_message: true } },
    { metadata: { is_visually_hidden_from_conversation: true } },
  ].map((more, index) => whole(index + 1, "no", more));
  const fragment = { id: "f", metadata: { is_message_fragment: true } };
  const cited = "a\ue200cite\ue202turn0\ue201";
  const reference = '::chatgpt-content-reference{index="0" source_message_id="m7"}';

  for (const [name, sent, outcome] of [
    ["only the one for the person", [whole(0, "yes", { channel: null }), ...others], "yes"],
    [
      "the merged one, in an earlier slot",
      [start(0, "y"), start(1, "no", fragment), CLOSE, { c: 0, ...append("es") }, CLOSE],
      "yes",
    ],
    [
      "a bare value after a patch is a patch",
      [start(0, "y"), { o: "patch", v: [append("e")] }, { v: [append("s"), ...CLOSE.v] }],
      "yes",
    ],
    [
      "a patch's paths are relative",
      [start(0, "y"), { p: "/message/content", o: "patch", v: [{ p: "/parts/0", o: "append", v: "es" }] }, CLOSE],
      "yes",
    ],
    ["truncate", [start(0, "yes no"), { ...append(3), o: "truncate" }, CLOSE], "yes"],
    [
      "extend and remove",
      [
        start(0, "no"),
        { p: "/message/content/parts", o: "append", v: ["yes"] },
        { p: "/message/content/parts/0", o: "remove" },
        CLOSE,
      ],
      "yes",
    ],
    [
      "unknown frames and widgets are ignored",
      [start(0, "yes"), { type: "new", v: 1 }, { p: "/message/metadata/x/3/y", o: "spin", v: 1 }, CLOSE],
      "yes",
    ],
    ["text is not altered", [whole(0, cited)], cited],
    ["only a reference to another message", [whole(0, `${reference}\n`)], "(unreadable)"],
    ["only references", [whole(0, `${reference}\n\n${reference}`)], "(unreadable)"],
    ["words beside a reference", [whole(0, `${reference} See {it}`)], `${reference} See {it}`],
    ["two answers", [whole(0, "a"), whole(1, "b")], "(ambiguous)"],
    ["a limit named after end_turn", [start(0, "no"), CLOSE, finishing("max_tokens")], "(max_tokens)"],
    ["an interruption", [start(0, "no"), CLOSE, finishing("interrupted")], "(stopped)"],
    ["a filter", [start(0, "no"), CLOSE, finishing("content_filter")], "(refused)"],
    ["an end while it is in progress", [start(0, "no")], "(stopped)"],
    ["an error", [start(0, "no"), { message: null, error: "Something went wrong" }, CLOSE], "(error)"],
    ["a cap", [start(0, "no"), { p: "/error", o: "replace", v: "model_cap_exceeded" }], "(usage_limit)"],
    ["a frame that cannot be applied", [start(0, "no"), { o: "patch", v: [] }, { v: "lost" }, CLOSE], "(unreadable)"],
    ["a path into a prototype", [start(0, "no"), { p: "/message/__proto__/x", o: "add", v: 1 }, CLOSE], "(unreadable)"],
    ["another encoding", ['"v2"', whole(0, "no")], "(unreadable)"],
    ["a new shape of message", [whole(0, "no", { content: { content_type: "rich" } })], "(unreadable)"],
  ]) {
    test(name, async () =>
      assert.deepEqual((await send(openPage("chatgpt"), sse(...sent, END))).outcomes(), [outcome]),
    );
  }
});

describe("turns", () => {
  test("a second prompt after one parent is an edit, and a variant is a regeneration", async () => {
    const page = await send(openPage("chatgpt"), sse(...frames("one")));
    for (const more of [{ parent_message_id: "a1" }, { action: "variant", parent_message_id: "u1" }, {}]) {
      await send(page, "", { conversation_id: "k1", ...more });
    }
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "send", "regenerate", "edit"],
    );
    assert.equal(new Set(page.of("turn").map(({ turn_id }) => turn_id)).size, 4);
  });

  test("an edit of a new chat's first message is known by the parent that the stream named", async () => {
    const echo = { type: "input_message", input_message: { metadata: { parent_id: "s1" } }, conversation_id: "k1" };
    const page = await send(openPage("chatgpt"), sse(echo, ...frames("one")));
    for (const parent_message_id of ["a1", "s1"]) await send(page, "", { conversation_id: "k1", parent_message_id });
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "send", "edit"],
    );
  });

  test("a prompt sent again after a refusal is no edit", async () => {
    const page = openPage("chatgpt");
    await (await page.fetch(chatgpt.URL, { body: request("hi", { conversation_id: "k1" }), status: 429 })).end("close");
    await send(page, "", { conversation_id: "k1" });
    assert.equal(page.of("turn")[1].kind, "send");
  });

  test("continuing is no turn, and gives no answer, even through a resume", async () => {
    const page = await send(openPage("chatgpt"), sse(...frames("tail")), { action: "continue", conversation_id: "k1" });
    await resume(page, sse(...frames("tail")));
    assert.deepEqual(page.events, []);
  });

  for (const [said, headers] of [
    ['{"detail":"Unusual activity"}', {}],
    ["<html>", { "cf-mitigated": "challenge" }],
  ]) {
    test(`a 403 with ${said} is a challenge`, async () => {
      const page = openPage("chatgpt");
      await (await page.fetch(chatgpt.URL, { body: request(), status: 403, headers })).end("close", said);
      assert.deepEqual(page.outcomes(), ["(challenge)"]);
    });
  }

  for (const url of [`${chatgpt.URL}/prepare`, "/backend-api/sentinel/chat-requirements/finalize"]) {
    test(`only a refusal of ${url} is reported, with no turn`, async () => {
      const page = openPage("chatgpt");
      for (const status of [200, 500, 429]) await (await page.fetch(url, { status })).end("close", "{}");
      assert.deepEqual(
        page.events.map((e) => [e.event, e.turn_id, e.reason, e.rejected]),
        [["ended", null, "usage_limit", true]],
      );
    });
  }
});

describe("resume", () => {
  const all = frames(TEXT);
  const lose = (how = "fail") => send(openPage("chatgpt"), sse(...all.slice(0, 3)) + 'data: {"v":"l', { how });

  for (const [name, rest] of Object.entries({
    replays: all,
    "carries on": all.slice(3),
    "names its encoding and carries on": [all[0], ...all.slice(3)],
  })) {
    test(`one that ${name} finishes the same turn`, async () => {
      const page = await lose();
      await resume(page, "", 503);
      await resume(page, sse(...rest));
      page.pass(600);
      assert.deepEqual(page.outcomes(), [TEXT]);
      assert.deepEqual(
        page.of("turn").map(({ turn_id }) => turn_id),
        [page.of("final")[0].turn_id],
      );
    });
  }

  test("a late one finishes a turn that was reported cut, and a replay of it is silent", async () => {
    const page = await lose();
    page.pass(10);
    await resume(page, sse(...all));
    await resume(page, sse(...all));
    assert.deepEqual(page.outcomes(), ["(cut)", TEXT]);
  });

  test("a stopped turn stays stopped", async () => {
    const page = await lose("abort");
    await resume(page, sse(...all));
    assert.deepEqual(page.outcomes(), ["(stopped)"]);
  });

  test("after a reload it gives an answer with no turn", async () => {
    const page = openPage("chatgpt");
    await resume(page, sse(...all));
    assert.deepEqual(
      page.events.map((e) => [e.event, e.turn_id, e.transport]),
      [["final", null, "resume"]],
    );
  });
});

describe("the handoff to a WebSocket", () => {
  const envelope = (n, payload, topic_id = "t1") => ({
    type: "message",
    topic_id,
    offset: `1790000000000-${n + 8}`,
    payload: { type: "conversation-turn-stream", payload: { conversation_id: "k1", ...payload } },
  });
  const items = frames(TEXT).map((frame, n) =>
    envelope(n, {
      type: "stream-item",
      stream_item_id: `s${n}`,
      parent_stream_item_id: n ? `s${n - 1}` : null,
      encoded_item: sse(frame),
    }),
  );
  const done = envelope(9, { type: "done" });
  const catchUp = (catchups) => [{ type: "reply", reply: { type: "subscribe", catchups } }];

  async function handOff(how) {
    const page = openPage("chatgpt");
    const socket = page.socket();
    const handoff = {
      type: "stream_handoff",
      conversation_id: "k1",
      options: [{ type: "subscribe_ws_topic", topic_id: "t1" }],
    };
    await send(page, sse('"v1"', handoff, "[DONE]"), { how });
    return { page, socket };
  }

  for (const [name, messages, outcome] of [
    ["lone envelopes", items, TEXT],
    ["a catch-up that overlaps the live items", [catchUp(items.slice(0, 4)), items.slice(2), [done]], TEXT],
    ["a catch-up that comes after the end", [items.slice(3), [done], catchUp(items.slice(0, 3))], TEXT],
    ["a catch-up that holds everything, twice", [catchUp(items), catchUp(items)], TEXT],
    ["done in place of an end frame", [items.slice(0, -1), done], TEXT],
    ["a missing item", [items.toSpliced(3, 1), done], "(cut)"],
    ["done in the middle of the text", [items.slice(0, 3), done], "(stopped)"],
    ["an error", [items.slice(0, 3), envelope(3, { type: "error" })], "(error)"],
    [
      "only other traffic",
      [[{ topic_id: "conversations", payload: { type: "conversation-update" } }], null],
      "(unreadable)",
    ],
  ]) {
    test(name, async () => {
      const { page, socket } = await handOff("abort");
      for (const each of messages) await socket.send(each);
      page.pass(600);
      assert.deepEqual(page.outcomes(), [outcome]);
      assert.equal(page.events.at(-1).turn_id, page.of("turn")[0].turn_id);
    });
  }

  test("items in any order, with any repeats, give one answer", () =>
    fc.assert(
      fc.asyncProperty(fc.shuffledSubarray([...items, ...items], { minLength: items.length * 2 }), async (shuffled) => {
        const { page, socket } = await handOff("close");
        for (const item of shuffled) await socket.send([item]);
        assert.deepEqual(page.outcomes(), [TEXT]);
      }),
      { seed: 1, numRuns: 50 },
    ));

  test("a long silence is no end, a closed socket is a cut, and a new socket can finish the turn", async () => {
    const { page, socket } = await handOff("close");
    await socket.send(items.slice(0, 3));
    page.pass(1800);
    assert.deepEqual(page.outcomes(), []);
    await socket.close();
    page.pass(10);
    await page.socket().send(catchUp(items));
    assert.deepEqual(page.outcomes(), ["(cut)", TEXT]);
  });

  for (const [name, messages, outcomes] of [
    ["a finished turn's catch-up is a replay", [catchUp(items), done], []],
    ["a turn that ends live is reported", [catchUp(items.slice(0, 3)), items.slice(3)], [TEXT]],
  ]) {
    test(`after a reload, ${name}`, async () => {
      const page = openPage("chatgpt");
      const socket = page.socket();
      for (const each of messages) await socket.send(each);
      assert.deepEqual(page.outcomes(), outcomes);
    });
  }
});

describe("history and account", () => {
  const user = (id, text) => message(text, { id, author: { role: "user" } });
  const shown = [
    user("u1", "plain"),
    message("one"),
    user("u2", MARKER),
    message(TEXT, { id: "a2" }),
    user("u3", "[baa:ffffffff]"),
    start(0, "half").v.message,
  ];
  const turns = [
    { markers: [MARKER], answer: { assistant_message_id: "a2", raw_text: TEXT, model: "gpt-6" } },
    { markers: ["[baa:ffffffff]"], answer: null },
  ];
  const mapping = Object.fromEntries(shown.map((each, n) => [`n${n}`, { parent: `n${n - 1}`, message: each }]));
  mapping.other = { parent: "n1", message: user("u9", "[baa:99999999]") };

  for (const [url, loaded, expected] of [
    ["conversation/k1", { mapping, current_node: "n5" }, [{ complete: true, turns }]],
    ["conversation/k1", { mapping, current_node: "n1" }, [{ complete: true, turns: [] }]],
    ["conversations/k1?num_turns=10", { messages: shown }, [{ complete: true, turns }]],
    ["conversations/k1/messages?before=x", { messages: shown }, [{ complete: false, turns }]],
    ["conversations/k1", { messages: [{ from: "user", text: MARKER }] }, []],
  ]) {
    test(`${url} with ${Object.keys(loaded)}`, async () => {
      const page = openPage("chatgpt");
      await page.load(`/backend-api/${url}`, JSON.stringify(loaded));
      assert.deepEqual(page.events, [
        ...loadingOf("k1"),
        ...expected.map((each) => ({ event: "history", conversation_id: "k1", ...each })),
      ]);
    });
  }

  test("a chat whose messages the site fails to give stays loading", async () => {
    const page = openPage("chatgpt");
    await page.load("/backend-api/conversation/k1", "{}", { status: 500 });
    await (await page.fetch("/backend-api/conversation/k1", { method: "GET" })).end("fail");
    assert.deepEqual(
      page.events.map(({ done }) => done),
      [false, false],
    );
  });

  test("the account comes from /me alone", async () => {
    const page = openPage("chatgpt");
    await page.load("/api/auth/session", '{"user":{"id":"no"}}');
    await page.load("/backend-api/me", '{"id":"user-1","email":"a@example.com"}');
    for (const status of [500, 401]) await page.load("/backend-api/me", "{}", { status });
    assert.deepEqual(
      page.events,
      ["user-1", null].map((account_id) => ({ event: "account", account_id })),
    );
  });
});
