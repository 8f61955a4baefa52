// The common wire formats, and telling a turn from a page's other requests. The frames follow each format's own docs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { read } from "../support.js";
import { openPage } from "./page.js";

const WIRES = JSON.parse(read("adding/wires.json"));
const ANSWER = ["Voilà 🙂\n\n```baa\n", "@conductor::status\n```"];
const sse = (...all) => all.map((one) => `data: ${typeof one === "string" ? one : JSON.stringify(one)}\n\n`).join("");
const lines = (...all) => all.map((one) => `${JSON.stringify(one)}\n`).join("");
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const history = (shape) => (text) => ({
  messages: [
    { role: "user", ...shape("Earlier [baa:00000000]") },
    { role: "assistant", ...shape("Yes") },
    { role: "user", ...shape(text) },
  ],
});
const plain = history((content) => ({ content }));

const FORMATS = {
  openai: {
    request: plain,
    body: sse(chunk({ content: null, reasoning_content: "Hm" }), ...ANSWER.map((content) => chunk({ content }))),
    whole: sse(chunk({}, "stop"), "[DONE]"),
    long: sse(chunk({}, "length"), "[DONE]"),
    error: sse({ error: { message: "No" } }, "[DONE]"),
  },
  openai_responses: {
    request: (text) => ({ input: [{ role: "user", content: [{ type: "input_text", text }] }] }),
    body: sse(
      { type: "response.reasoning_text.delta", delta: "Hm" },
      ...ANSWER.map((delta) => ({ type: "response.output_text.delta", delta })),
    ),
    whole: sse({ type: "response.completed" }),
    long: sse({ type: "response.incomplete" }),
    error: sse({ type: "response.failed" }),
  },
  anthropic: {
    request: history((text) => ({ content: [{ type: "text", text }] })),
    body: sse(
      { type: "content_block_delta", delta: { type: "thinking_delta", thinking: "Hm" } },
      ...ANSWER.map((text) => ({ type: "content_block_delta", delta: { type: "text_delta", text } })),
    ),
    whole: sse({ type: "message_delta", delta: { stop_reason: "end_turn" } }, { type: "message_stop" }),
    long: sse({ type: "message_delta", delta: { stop_reason: "max_tokens" } }, { type: "message_stop" }),
    error: sse({ type: "error", error: { type: "overloaded_error" } }),
  },
  vercel: {
    request: history((text) => ({ parts: [{ type: "text", text }] })),
    body: sse({ type: "reasoning-delta", delta: "Hm" }, ...ANSWER.map((delta) => ({ type: "text-delta", delta }))),
    whole: sse({ type: "finish-step" }, { type: "finish" }, "[DONE]"),
    long: sse({ type: "finish", finishReason: "length" }, "[DONE]"),
    error: sse({ type: "error", errorText: "No" }, { type: "finish" }, "[DONE]"),
  },
  vercel_lines: {
    request: plain,
    body: `f:{"messageId":"m"}\ng:"Hm"\n${ANSWER.map((text) => `0:${lines(text)}`).join("")}`,
    whole: 'e:{"finishReason":"stop"}\nd:{"finishReason":"stop"}\n',
    long: 'd:{"finishReason":"length"}\n',
    error: '3:"No"\nd:{"finishReason":"stop"}\n',
  },
  ollama: {
    request: plain,
    body: lines({ message: { content: "", thinking: "Hm" } }, ...ANSWER.map((content) => ({ message: { content } }))),
    whole: lines({ message: { content: "" }, done: true, done_reason: "stop" }),
    long: lines({ message: { content: "" }, done: true, done_reason: "length" }),
    error: lines({ error: "No" }),
  },
};

function pageWith(reading) {
  const page = openPage({ platform: "mine", origins: ["https://chat.example.test"], reading });
  const tell = (type, detail) =>
    page.window.document.dispatchEvent(new CustomEvent(`conductor:${type}`, { detail: JSON.stringify(detail) }));
  return Object.assign(page, {
    tell,
    press: (text, is_busy = false) => tell("pressed", { text, is_busy }),
    post: async (body, ...chunks) =>
      (await page.fetch("/api/chat", { body: JSON.stringify(body) })).end("close", ...chunks),
  });
}

function pageOn(wire) {
  const { framing, request, rules } = WIRES[wire];
  const requests = [{ ...request, path: "^/api/chat$", after_press: true }];
  return pageWith({ streams: [{ transport: wire, framing, requests, rules, thinking_tag: "think" }] });
}

async function recognisedIn(request, response) {
  const [page, found] = [pageWith({}), []];
  page.window.document.addEventListener("conductor:recognised", ({ detail }) => found.push(JSON.parse(detail)));
  page.tell("recognise", WIRES);
  page.press("Hello");
  await page.post(request, response);
  assert.deepEqual(page.events, []);
  return found;
}

test("every format has a case", () => assert.deepEqual(Object.keys(FORMATS), Object.keys(WIRES)));

for (const [wire, { request, body, whole, long, error }] of Object.entries(FORMATS)) {
  test(`${wire} is recognised as itself alone, and only by its end signal`, async () => {
    assert.deepEqual(await recognisedIn(request("Hello"), body + whole), [{ wire, path: "/api/chat" }]);
    assert.deepEqual(await recognisedIn(request("Hello"), body), []);
    assert.deepEqual(await recognisedIn(request("Give a title to: Hello"), body + whole), []);
  });

  for (const [name, ending, outcome] of [
    ["its end signal", whole, ANSWER.join("")],
    ["the token limit", long, "(max_tokens)"],
    ["an error", error, "(error)"],
    ["no signal", "", "(cut)"],
  ]) {
    test(`${wire} that ends in ${name} is read the same whole and byte by byte`, async () => {
      const bytes = Buffer.from(body + ending);
      for (const chunks of [[bytes], [...bytes].map((byte) => Buffer.of(byte))]) {
        const page = pageOn(wire);
        page.press("Go [baa:11111111]");
        await page.post(request("Go [baa:11111111]"), chunks);
        assert.deepEqual(page.outcomes(), [outcome]);
        assert.deepEqual(page.of("turn")[0].markers, ["[baa:11111111]"]);
      }
    });
  }
}

const { body, whole } = FORMATS.openai;
const only = (content) => ({ messages: [{ role: "user", content }] });
const CLICK = Symbol("a click, with the editor empty");
const BUSY_CLICK = Symbol("the same while an answer is being written");

for (const [name, steps, kinds] of [
  ["a title that quotes the message", [only("Title for: Go on")], []],
  ["a title that quotes it, just after a click", [CLICK, only("Title for: Go on")], []],
  ["a title that repeats it under an instruction", [BUSY_CLICK, only("Go on")], []],
  ["a title that is not streamed", [CLICK, { ...only("Go on"), stream: false }], []],
  ["the continuation of an answer", [CLICK, { messages: [{ role: "assistant", content: "Half" }] }], []],
  ["a click on Regenerate", [CLICK, plain("Go on"), only("Go on")], ["regenerate"]],
  ["an edit", [CLICK, plain("Stop here")], ["edit"]],
  ["the same message again", ["Go on", plain("Go on")], ["send"]],
  ["a message that the page adds to", ["Next", CLICK, plain("Next\n\nThe time is noon.")], ["send"]],
]) {
  test(`after a turn, ${name} makes ${kinds[0] ? `one turn, of the kind ${kinds[0]}` : "no turn"}`, async () => {
    const page = pageOn("openai");
    for (const step of ["Go on", plain("Go on"), ...steps]) {
      if (typeof step === "object") await page.post(step, body + whole);
      else page.press(typeof step === "string" ? step : "", step === BUSY_CLICK);
    }
    const made = page.of("turn").map(({ kind }) => kind);
    assert.deepEqual([made, page.of("final").length], [["send", ...kinds], 1 + kinds.length]);
  });
}

for (const [content, outcome] of [
  ["<think>\n\n```baa\n@conductor::exec::no\n```\n</think>\n\nYes", "Yes"],
  ["<think>\n\n```baa\n@conductor::exec::no\n```", "(unreadable)"],
  ["Write <think>a</think>", "Write <think>a</think>"],
]) {
  test(`thinking at the start of ${JSON.stringify(content)} is no part of the answer`, async () => {
    const page = pageOn("openai");
    page.press("Go");
    await page.post(plain("Go"), sse(chunk({ content })) + whole);
    assert.deepEqual(page.outcomes(), [outcome]);
  });
}
