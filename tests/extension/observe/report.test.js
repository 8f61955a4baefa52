// A site report holds nothing of the person's, and replays as the traffic that it was made from.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { openPage } from "./page.js";
import { absent, bytesOf, play, recordings } from "./recordings.js";
import { replay } from "./replaying.js";
import { assertReplays, reportOf } from "./reports.js";
import {
  MARKER,
  TEXT,
  TRANSPORTS,
  chatgpt,
  claude,
  gemini,
  grok,
  kimi,
  perplexity,
  proto,
  split,
  sse,
} from "./wire.js";

const written = async (page) => JSON.stringify(await reportOf(page));
const opened = ({ traffic }) => traffic.filter(({ step }) => step === "open");

const envelope = (n, payload) => ({
  type: "message",
  topic_id: "t1",
  offset: `1790000000000-${n + 1e9}`,
  payload: { type: "conversation-turn-stream", payload: { conversation_id: "k1", ...payload } },
});
const item = (frame, n) => [envelope(n, { stream_item_id: `s${n}`, encoded_item: sse(frame) })];
const HANDOFF = { type: "stream_handoff", conversation_id: "k1", options: [{ topic_id: "t1" }] };

describe("replay", () => {
  if (absent) test("the recordings", { skip: absent });
  for (const recording of recordings) {
    test(`a report of ${recording.file} gives the recording's events`, async () => {
      for (const sizes of [[Infinity], [97, 1, 700]]) {
        await assertReplays(recording.platform, await play(openPage(recording.platform), recording, sizes));
      }
    });
  }

  for (const [name, { site, ask, reply }] of Object.entries(TRANSPORTS)) {
    test(`${name}: answers, cuts, stops, refusals and unknown formats`, async () => {
      const cut = Buffer.from(reply).subarray(0, -30);
      for (const [body, how, status] of [
        [reply, "close"],
        ...["close", "fail", "abort"].map((how) => [cut, how]),
        [sse({ kind: "word", w: "Hi" }), "close"],
        ["<html>Hi</html>", "close"],
        ['{"detail":"Unusual activity has been detected"}', "close", 403],
        ['{"error":{"message":"Your prompt is too long"}}', "close", 400],
        ["Please sign in", "close", 403],
        ["", "close", 429],
      ]) {
        const page = openPage(site);
        await (await ask(page, `Go ${MARKER}`, status)).end(how, split(body, [50]));
        page.pass(600);
        await assertReplays(site, page);
      }
    });
  }

  test("Grok's socket: a chat's load, an answer, a regenerate that is stopped long after, and a limit", async () => {
    const page = openPage("grok");
    const socket = grok.connect(page);
    await socket.say({ type: "session.create", session: { x_grok: { conversation_id: "k1" } } });
    await socket.hear({ type: "conversation.history.item", item: grok.item(MARKER) });
    await socket.hear({ type: "conversation.history.done" });
    await socket.ask(MARKER);
    await socket.hear(grok.created(), grok.chunk(TEXT), grok.done());
    await socket.say({ type: "response.create", event_id: "e2" });
    await socket.hear(grok.created("a2", "e2"), grok.chunk(TEXT, "a2"));
    page.pass(60);
    await socket.say({ type: "response.cancel" });
    await socket.hear(grok.done("a2"));
    await socket.ask("More", { event_id: "e3" });
    await socket.hear({ type: "response.grok.output", output: { stream_error: { kind: "usage_limit_reached" } } });
    assert.deepEqual(page.outcomes(), [TEXT, "(stopped)", "(usage_limit)"]);
    await assertReplays("grok", page);
  });

  test("the limits that Kimi and Perplexity report under HTTP 200", async () => {
    for (const [name, reply] of Object.entries({
      Kimi: kimi.frame({ error: { code: "resource_exhausted" } }, 2),
      Perplexity: perplexity.event({ status: "failed", error_code: "FREE_TIER_RATE_LIMITED" }),
    })) {
      const { site, ask } = TRANSPORTS[name];
      const page = openPage(site);
      await (await ask(page, "hi")).end("close", reply);
      assert.deepEqual(page.outcomes(), ["(usage_limit)"]);
      await assertReplays(site, page);
    }
  });

  test("a handoff to a socket, with items out of order", async () => {
    const page = openPage("chatgpt");
    const socket = page.socket();
    await (await page.fetch(chatgpt.URL, { body: chatgpt.request() })).end("close", sse(HANDOFF, "[DONE]"));
    const items = chatgpt.frames(TEXT).map(item);
    for (const n of [0, 2, 1, 3, 4, 5]) await socket.send(items[n]);
    assert.deepEqual(page.outcomes(), [TEXT]);
    await assertReplays("chatgpt", page);
  });

  test("a cut that is resumed late, an error in the stream, and an answer that is only a reference", async () => {
    const page = openPage("chatgpt");
    const send = async (how, ...frames) =>
      (await page.fetch(chatgpt.URL, { body: chatgpt.request() })).end(how, sse(...frames));
    await send("fail", ...chatgpt.frames(TEXT).slice(0, 3));
    page.pass(6);
    const resumed = await page.fetch(`${chatgpt.URL}/resume`, { body: '{"conversation_id":"k1"}' });
    await resumed.end("close", sse(...chatgpt.frames(TEXT)));
    await send("close", { error: "You have hit your usage limit" });
    await send("close", chatgpt.add(0, chatgpt.message('::chatgpt-content-reference{index="0"}')), chatgpt.END);
    assert.deepEqual(page.outcomes(), ["(cut)", TEXT, "(usage_limit)", "(unreadable)"]);
    await assertReplays("chatgpt", page);
  });

  test("a prompt that Gemini repeats or changes, in a chat that only the address names", async () => {
    const page = openPage("gemini", { path: "/app/1a" });
    for (const text of ["one", "one", "two"]) {
      await (await page.xhr(gemini.STREAM, { body: gemini.form(text, ["", "r_9f"]) })).end("close");
    }
    assert.deepEqual(
      page.of("turn").map(({ kind }) => kind),
      ["send", "regenerate", "edit"],
    );
    await assertReplays("gemini", page);
  });
});

/** One turn over each transport, and over some that no route knows, with the person's things in every place. */
function scenes({ text, id, key, number, token }) {
  const extras = { [key]: text, title: text, name: text, email: text, user_id: id, n: number, list: [number], token };
  const query = `${new URLSearchParams({ [key]: text, q: text, access_token: token })}`;
  const frames = [
    chatgpt.start(0, text, { id, metadata: extras }),
    chatgpt.append(text),
    { v: text },
    { p: `/message/metadata/${key}`, o: "add", v: text },
    { type: "title_generation", ...extras },
    chatgpt.CLOSE,
    chatgpt.END,
  ];
  const positional = [...gemini.array(text, { candidate: id }).slice(0, 5), [text, token, number + 1e4, extras]];
  const fields = { 30: text, 31: token, 32: Math.abs(Math.round(number)) + 1e4, 33: { 2: id } };
  const prompt = chatgpt.request(text, extras);
  const exchange = (api, url, body, reply, status) => async (page) =>
    (await page[api](`${url}${url.includes("?") ? "&" : "?"}${query}`, { body, status })).end("close", reply);
  const moved = `/api/v9/${id}/${key}/turns`;
  const lines = `${JSON.stringify({ said: text })}\n${JSON.stringify(extras)}\n`;
  const message = [claude.START, ...claude.block(0, text), { type: "message_limit", ...extras }, ...claude.stop()];
  const batch = gemini.snapshot(text, { candidate: id }) + gemini.batch(fields);
  const timeline = Buffer.concat([claude.update({ ...claude.said(id, text), ...fields }), claude.append(text, id)]);

  return {
    "ChatGPT deltas": ["chatgpt", exchange("fetch", chatgpt.URL, prompt, sse(...frames))],
    "ChatGPT's refusal": ["chatgpt", exchange("fetch", chatgpt.URL, prompt, JSON.stringify(extras), 500)],
    "ChatGPT's socket": [
      "chatgpt",
      async (page) => {
        const { socket, send } = page.socket(`wss://ws.chatgpt.com/ws/user/${id}?verify=${token}`);
        socket.send(JSON.stringify(extras));
        for (const each of frames.map(item)) await send(each);
      },
    ],
    "Gemini StreamGenerate": [
      "gemini",
      exchange("xhr", gemini.STREAM, `${gemini.form(text)}&${query}`, gemini.lines(gemini.envelope(positional))),
    ],
    "Gemini SSE": ["gemini", exchange("fetch", gemini.SSE, JSON.stringify(gemini.prompt(text)), sse(positional))],
    "Gemini WebChannel": [
      "gemini",
      exchange("xhr", gemini.channel(`SID=${token}`), gemini.upload({ 2: { 9: { 1: text } }, ...fields }), batch),
    ],
    "Claude completion": [
      "claude",
      exchange("fetch", `/api/organizations/${id}/chat_conversations/${id}/completion`, prompt, sse(...message)),
    ],
    "Claude timeline": ["claude", exchange("fetch", `${claude.RPC}/StreamTimeline`, proto(fields), timeline)],
    "Grok's socket": [
      "grok",
      async (page) => {
        const { socket, deliver } = page.socket(`wss://grok.com/ws/mgw/?uid=${id}&${query}`);
        socket.send(grok.frame({ type: "response.create", event_id: "e1", item: grok.item(text), ...extras }, id));
        const events = [{ ...grok.created(), ...extras }, grok.chunk(text), grok.done()];
        await deliver(events.map((event) => grok.frame(event, id)).join(""));
      },
    ],
    Kimi: [
      "kimi",
      exchange(
        "fetch",
        `${kimi.SERVICE}/Chat`,
        kimi.frame({ chat_id: id, message: { blocks: [{ text: { content: text } }] }, ...extras }),
        kimi.frames(...kimi.opening(), extras, kimi.set(text), kimi.status("COMPLETED")),
      ),
    ],
    Perplexity: [
      "perplexity",
      exchange(
        "fetch",
        perplexity.URL,
        JSON.stringify({ query_str: text, params: { read_write_token: token, ...extras } }),
        perplexity.answer(text, { read_write_token: token, query_str: text, thread_url_slug: id, ...extras }),
      ),
    ],
    DeepSeek: [
      "deepseek",
      exchange(
        "xhr",
        "/api/v0/chat/completion",
        JSON.stringify({ chat_session_id: id, prompt: text, ...extras }),
        sse(
          { v: { response: { fragments: [{ type: "RESPONSE", content: text }], ...extras } } },
          { p: "response/fragments/-1/content", o: "APPEND", v: text },
          { v: text },
        ),
      ),
    ],
    Qwen: [
      "qwen",
      exchange(
        "fetch",
        `/api/v2/chat/completions?chat_id=${id}`,
        JSON.stringify({ messages: [{ content: text, ...extras }] }),
        sse(
          { choices: [{ delta: { phase: "answer", content: text, extra: extras } }] },
          { error: { code: "internal_error", ...{ [key]: token } } },
        ),
      ),
    ],
    "Z.ai": [
      "zai",
      exchange(
        "fetch",
        `/api/v2/chat/completions?${new URLSearchParams({ user_id: id, token, signature_timestamp: number, current_url: text })}`,
        JSON.stringify({ chat_id: id, messages: [{ role: "user", content: text }], ...extras }),
        sse({ type: "chat:completion", data: { phase: "answer", delta_content: text, edit_content: text, ...extras } }),
      ),
    ],
    Mistral: [
      "mistral",
      exchange(
        "fetch",
        "/api/chat",
        JSON.stringify({ mode: "append", chatId: id, messageInput: [{ text }], ...extras }),
        [
          {
            op: "replace",
            path: "/",
            value: { role: "assistant", contentChunks: [{ type: "text", text }], ...extras },
          },
          { op: "append", path: "/contentChunks/0/text", value: text },
          { op: "add", path: `/${key}`, value: text },
        ]
          .map((patch) => `15:${JSON.stringify({ json: { type: "message", patches: [patch] } })}\n`)
          .join("") + `0:${JSON.stringify(text)}\n`,
      ),
    ],
    "unknown lines over XHR": ["claude", exchange("xhr", moved, JSON.stringify(extras), lines)],
    "unknown events": ["gemini", exchange("fetch", moved, query, `event: ${key}\nid: ${id}\n${sse(extras)}`)],
    "unknown protobuf": ["chatgpt", exchange("fetch", moved, proto(fields), timeline)],
    "an unknown binary socket": [
      "claude",
      (page) => page.socket(`wss://${key}.claude.ai/${id}`).deliver(proto(fields)),
    ],
  };
}

async function reportOfScene(name, things) {
  const [site, act] = scenes(things)[name];
  const page = openPage(site, { path: `/c/${things.id}?q=${encodeURIComponent(things.text)}#${things.token}` });
  page.pressEnter();
  await act(page);
  return written(page);
}

describe("privacy", () => {
  const CANARIES = {
    text: "canary words, for canary@example.com",
    id: "ca11a2e1-1111-4222-8333-ca11a2e10000",
    key: "canaryname",
    number: 48151623.42,
    token: "canary9TokenAAAA",
  };
  const OTHERS = { id: "0b5e55ed-9999-4888-8777-0123456789ab", key: "bob", number: 7, token: "Zm9vYmFy77" };
  // Words of the protocol, names, and texts that look like what a transport nests.
  const TEXTS = [
    ...["yes", "hi", "stop", "assistant", "error", "noop", "Quarterly plan", "alice", "plan.txt", "a@b.example"],
    ...['{"status": "error"}', "[4, 8, 15]", "data: [7]\n\n", "/message/status", "CgA=?"],
    ...["你好 👋", "\u001b[1mbold"],
    ...fc.sample(fc.stringMatching(/^[g-z]{1,9}( [a-zA-Z,.'"*_]{1,12}){0,20}$/), { seed: 1, numRuns: 25 }),
  ];

  for (const name of Object.keys(scenes(CANARIES))) {
    test(`${name}: no canary survives, and the report is the same whatever the person's things are`, async () => {
      const report = await reportOfScene(name, CANARIES);
      assert.match(report, /"step":"(data|message)","content":\[\{/);
      assert.doesNotMatch(report, /canary|example|ca11a2e1|4815|SECRET/i);
      for (const text of TEXTS) {
        assert.equal(await reportOfScene(name, { ...OTHERS, text }), report, JSON.stringify(text));
      }
    });
  }

  test("an answer in plain text, a word at a time, cannot be told from another", async () => {
    const reports = [];
    for (const words of [
      ["stop", "stop", "stop"],
      ["error", "ok", "final"],
    ]) {
      const page = openPage("claude");
      page.pressEnter();
      await (await page.fetch("/api/v9/turns")).end("close", sse(...words, ...words.map((word) => `"${word}"`)));
      reports.push(await written(page));
    }
    assert.equal(reports[0], reports[1]);
  });

  // Every string value that a report of a recording has, apart from placeholders, paths and the report's own fields.
  const SURVIVORS = `[DONE] add af.httprm all append assistant at content_block_delta content_block_start
    content_block_stop conversation_detail_metadata conversation_ready count delta delta_encoding di e end_turn f.req
    final final_channel_token finished_successfully first generic hNvQHb human image_asset_pointer in_progress
    input_json_delta input_message last last_token message message_delta message_limit message_marker message_start
    message_stop message_stream_complete model_editable_context multimodal_text next noop ok patch ping reasoning_recap
    replace req0___data__ resume_conversation_token server_ste_metadata session stop system text_delta thinking
    thinking_delta thinking_summary_delta thoughts title_generation tool_result tool_use topic truncate user
    user_editable_context user_signal_metadata user_visible_token v1 variant within_limit wrb.fr
    APPEND ASSISTANT BATCH FINISHED RESPONSE SET TOOL_OPEN TOOL_SEARCH close finish ready title update_session
    CHANNEL_ASSISTANT_NOTETAKER_HEADER CHANNEL_ASSISTANT_RESPONSE KIND_RESPONSE_START KIND_THINKING_START TEXT completed
    conversation.attached response.chunk response.create response.created response.done
    answer chat finished thinking_summary content fragments has_pending_fragment references response
    COMPLETED DEFAULT PENDING WORKFLOW_ITEM_TEXT ask_text end_of_stream remove success workflow_root`.split(/\s+/);
  const PLACEHOLDER =
    /^(text\d*|id\d+|(r?c_|r_)?f0{9}\d{6}|([a-z_]+_)?00000000-0000-4000-8000-0{8}\d{4}|(response)?(\/-?\w+)+|)$/;

  for (const recording of recordings) {
    test(`of ${recording.file}, only protocol words and small numbers are left`, async () => {
      const { traffic } = await reportOf(await play(openPage(recording.platform), recording));
      const content = JSON.stringify(traffic.map(({ content }) => content));
      const left = new Set();
      JSON.parse(content, (_, value) => {
        if (typeof value === "number" && value > 15 && !(value >= 10_000 && value < 11_000)) left.add(value);
        if (typeof value === "string" && !PLACEHOLDER.test(value) && !SURVIVORS.includes(value)) left.add(value);
        return value;
      });
      assert.deepEqual([...left], []);
      const raw = recording.steps.map(({ file }) => bytesOf(file)).join();
      const ids = (raw.match(/[0-9a-f]{8,}/g) ?? []).filter((id) => !id.startsWith("0000000"));
      assert.deepEqual(
        ids.filter((id) => content.includes(id)),
        [],
      );
    });
  }

  test("sign-in, session and account routes, and uploads, are not touched even during a send", async () => {
    const page = openPage("chatgpt");
    page.pressEnter();
    const promise = new Promise(() => {});
    page.network.answer = () => promise;
    const paths = ["/api/auth/session", "/login", "/v1/sessions/7", "/oauth/token", "/backend-api/accounts/check"];
    for (const url of [...paths, "https://auth.openai.com/x", "/assets/app.js"]) {
      assert.equal(page.window.fetch(url, { method: "POST", body: "{}" }), promise);
    }
    await page.load("/backend-api/me", '{"id":"user-1"}');
    await page.socket("wss://chatgpt.com/auth/ws").send({});
    await page.fetch("/backend-api/files", { body: new Blob(['{"type":"text"}']) });

    assert.deepEqual(
      opened(await reportOf(page)).map(({ url, content }) => [url, content]),
      [["https://chatgpt.com/backend-api/files", undefined]],
    );
  });
});

describe("a site that has changed", () => {
  test("its new path, address and format can be read from the report", async () => {
    const id = "6a45ec87-1eec-83eb-bdb0-b3b895d1a6ab";
    const page = openPage("chatgpt", { path: `/c/local-chatgpt%3A${id}?temporary-chat=true` });
    page.pressEnter();
    const connection = await page.xhr(`/backend-api/v2/threads/${id}/turns?mode=x7`, { body: '{"prompt":"Hello"}' });
    await connection.end("close", `event: turn.delta\n${sse({ type: "output_text", thread_id: id, delta: "Hi" })}`);

    const { address, traffic } = await reportOf(page);
    const placeholder = "00000000-0000-4000-8000-000000000001";
    assert.equal(address, `https://chatgpt.com/c/local-chatgpt%3A${placeholder}?temporary-chat=true`);
    const { url, via, recognised } = traffic[0];
    assert.deepEqual(
      [url, via, recognised],
      [`https://chatgpt.com/backend-api/v2/threads/${placeholder}/turns?mode=id2`, "xhr", false],
    );
    assert.deepEqual(
      traffic.flatMap(({ content }) => content ?? []),
      [
        { $json: { prompt: "text3" } },
        { event: "turn.delta", $sse: { $json: { type: "output_text", thread_id: placeholder, delta: "text" } } },
      ],
    );
  });

  test("a Connect stream that has moved is read, though it opened long before the send", async () => {
    const page = openPage("claude");
    const stream = await page.fetch("/rpc/v2/Follow", { body: claude.frame({ 2: "k1" }) });
    page.pass(600);
    await stream.write(claude.append("Hi"));

    const append = { $proto: { 2: [{ $proto: { 1: ["id3"], 2: ["text"] } }] } };
    assert.deepEqual((await reportOf(page)).traffic.at(-1).content, [
      { flags: 0, $connect: { $proto: { 1: [append] } } },
    ]);
  });

  test("an XMLHttpRequest's parsed response is read, unless the page has made that impossible", async () => {
    const page = openPage("claude");
    page.pressEnter();
    const looped = {};
    looped.self = looped;
    for (const [responseType, response] of [
      ["json", looped],
      ["json", { type: "done" }],
      ["arraybuffer", Uint8Array.from(proto({ 3: 1 })).buffer],
    ]) {
      const xhr = new page.window.XMLHttpRequest();
      xhr.open("POST", "/api/v9/turns");
      xhr.send();
      xhr.change({ readyState: 4, status: 200, responseType, response });
    }
    assert.deepEqual(
      (await reportOf(page)).traffic.flatMap(({ content }) => content ?? []),
      [{ $json: { type: "done" } }, { $proto: { 3: [1] } }],
    );
  });

  test("an unknown request is read only just after a send, and reaches the page unchanged", async () => {
    const page = openPage("claude");
    for (const before of [() => {}, page.pressEnter, () => page.pass(20)]) {
      before();
      const connection = await page.fetch("/api/v9/turns");
      await connection.end("close", TEXT);
      assert.equal(String(await connection.received), TEXT);
    }
    assert.deepEqual(
      opened(await reportOf(page)).map(({ read }) => read),
      [false, true, false],
    );
  });
});

describe("bounds", () => {
  const filler = "word ".repeat(2000);
  const snapshot = (text, state) => gemini.lines(gemini.envelope(gemini.array(text, { state }))).replace(")]}'", "");
  const LONG = {
    "ChatGPT deltas": [sse(...chatgpt.frames(TEXT).slice(0, 3)), sse({ v: filler }), sse(chatgpt.CLOSE, chatgpt.END)],
    "Gemini WebChannel": ["", gemini.snapshot(filler, { state: 1 }), gemini.snapshot(TEXT)],
    "Gemini StreamGenerate": [gemini.lines(), snapshot(filler, 1), snapshot(TEXT, 2)],
    "Claude timeline": [claude.update(claude.said("a1", "Vo")), claude.append(filler), claude.settle()],
  };

  for (const [name, [first, middle, last]] of Object.entries(LONG)) {
    test(`${name}: a long answer keeps its beginning and its end, and still replays`, async () => {
      const { site, ask } = TRANSPORTS[name];
      const page = openPage(site);
      const reply = Buffer.concat([first, ...Array(300).fill(middle), last].map((part) => Buffer.from(part)));
      await (await ask(page, "hi")).end("close", split(reply, [33_333]));

      const { traffic } = await reportOf(page);
      const [gap, ...others] = traffic.filter(({ step }) => step === "gap");
      const chunks = traffic.filter(({ step, request }) => step === "data" && request === gap.request);
      assert.deepEqual(others, []);
      assert.ok(chunks.length * 33_333 <= 2 ** 20 + 33_333, "more than 1 MiB and the last chunk");
      assert.equal(page.of("final").length, 1);
      await assertReplays(site, page);
    });
  }

  test("old turns give way to new ones, and to nothing else", async () => {
    const page = openPage("chatgpt");
    const { ask } = TRANSPORTS["ChatGPT deltas"];
    for (let n = 0; n < 12; n++) await (await ask(page, "hi")).end("close", sse({ v: filler.repeat(50) }));
    for (let n = 0; n < 300; n++) await page.load("/backend-api/ping", "{}");
    page.pass(60);
    for (let n = 0; n < 20; n++) await page.load("/backend-api/conversation/k1", filler.repeat(20));

    const requests = opened(await reportOf(page));
    assert.equal(requests.filter(({ url }) => url.endsWith(chatgpt.URL)).length, 6);
    assert.ok(requests.length < 60);
  });

  test("any bytes give a report that the content script takes, and that replays", () =>
    fc.assert(
      fc.asyncProperty(fc.oneof(fc.uint8Array({ maxLength: 60 }), fc.json(), fc.string()), async (junk) => {
        const page = openPage("claude");
        page.pressEnter();
        const url = `/x/${encodeURIComponent(junk)}?${junk}`;
        for (const prefix of ["", "\0\0\0\0\u0005", "data: ", ")]}'\n", "3\n["]) {
          const body = Buffer.concat([Buffer.from(prefix), Buffer.from(junk)]);
          await (await page.fetch(url, { body })).end("close", body);
        }
        await replay({ platform: "claude", ...(await reportOf(page)) });
      }),
      { seed: 1, numRuns: 100, examples: [["[".repeat(3000) + "]".repeat(3000)], ['{"__proto__":1,"$json":2}']] },
    ));
});
