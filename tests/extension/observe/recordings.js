// The recordings of the real sites, which lie beside the repository, and how each is played to a page.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { TRANSPORTS, claude, gemini, grok, perplexity, split, sse } from "./wire.js";

const FOLDER = new URL("../../../../shared/sites/captures/", import.meta.url);
export const absent = !existsSync(FOLDER) && "there is no ../shared/sites/captures beside the repository";

const ask = (name) => (page) => TRANSPORTS[name].ask(page, "hi");
const CONNECT = {
  "sse-delta-v1": ask("ChatGPT deltas"),
  "history-json": (page) => page.fetch("/backend-api/conversation/k1", { method: "GET" }),
  "webchannel-protobuf": ask("Gemini WebChannel"),
  streamgenerate: ask("Gemini StreamGenerate"),
  "batchexecute-history": (page) => page.xhr(gemini.HISTORY),
  "sse-messages": ask("Claude completion"),
  "connect-protobuf": claude.listen,
};

/** As `CONNECT`, for new-sites.json. No request was recorded, so each is written from its site's description. */
const CONNECT_NEW = {
  "deepseek sse-patch": (page) =>
    page.xhr("/api/v0/chat/completion", { body: '{"chat_session_id":"k1","prompt":"hi","parent_message_id":null}' }),
  "qwen sse-payloads": (page, chat_id) =>
    page.fetch(`/api/v2/chat/completions?chat_id=${chat_id}`, {
      body: JSON.stringify({ chat_id, parent_id: null, messages: [{ content: "hi", user_action: "chat" }] }),
    }),
  "perplexity sse-blocks": (page) => perplexity.ask(page, "hi"),
  "perplexity history-json": (page) => page.fetch("/rest/thread/k1", { method: "GET" }),
  async "grok websocket-json"(page, session_id, recorded) {
    const socket = grok.connect(page);
    await socket.ask("hi", { session_id, event_id: /"client_event_id":"(\w+)"/.exec(recorded)[1] });
    return {
      // A socket never splits a frame, but it may join several, so a chunk's size decides how many.
      async end(_how, chunks) {
        const frames = linesOf(recorded);
        for (let n = 0; frames.length > 0; n++) {
          const size = chunks[n % chunks.length].length;
          await socket.deliver(frames.splice(0, size === recorded.length ? size : Math.ceil(size / 150)).join(""));
        }
      },
    };
  },
};

const linesOf = (bytes) => String(bytes).trim().split("\n");

function fieldsOf(tree) {
  const fields = {};
  for (const [field, value] of tree) (fields[field] ??= []).push(Array.isArray(value) ? fieldsOf(value) : value);
  return fields;
}

export function bytesOf(file) {
  const bytes = readFileSync(new URL(file, FOLDER));
  if (/^qwen\/payloads/.test(file)) return Buffer.from(sse(...linesOf(bytes)));
  if (!file.endsWith(".fields.json")) return bytes;
  return Buffer.concat(JSON.parse(bytes).map((tree) => claude.frame(fieldsOf(tree)[1][0])));
}

function fromCapture({ file, platform, transport, expected }) {
  const history = transport.includes("history");
  return {
    file,
    platform,
    steps: [{ file, connect: CONNECT[transport.split(" ")[0]] }],
    finals: expected ?? [],
    endings: expected || history ? [] : [platform === "claude" ? "stopped" : "cut"],
    histories: history ? 1 : 0,
  };
}

function fromNewCapture(capture) {
  const { file, platform, transport, expected } = capture;
  const connect = (page) => {
    const open = CONNECT_NEW[`${platform} ${transport}`];
    if (!open) throw new Error(`Nothing says how to play ${platform}'s ${transport}.`);
    return open(page, expected?.[0].conversation_id, bytesOf(file));
  };
  return { ...fromCapture(capture), steps: [{ file, connect }] };
}

function fromSteps({ file, platform, steps, expected }) {
  return {
    file: `more/${file}`,
    platform,
    steps: steps.map(({ file, transport, url, method, body }) => ({
      file: `more/${file}`,
      connect: transport ? ask(transport) : (page) => page.fetch(url, { method, body: JSON.stringify(body) }),
    })),
    endings: [],
    histories: 0,
    ...expected,
  };
}

/** Every recording of traffic in the three indexes. An entry with no steps is a saved page. */
export const recordings = absent
  ? []
  : [
      ...JSON.parse(bytesOf("index.json")).captures.map(fromCapture),
      ...JSON.parse(bytesOf("new-sites.json")).captures.map(fromNewCapture),
      ...JSON.parse(bytesOf("more/index.json"))
        .recordings.filter(({ steps }) => steps)
        .map(fromSteps),
    ];

/** The files in the sites' folders, whether or not an index lists them. */
export const siteFiles = () =>
  readdirSync(FOLDER, { recursive: true }).filter((file) => file.includes("/") && !file.startsWith("more/"));

export async function play(page, { steps }, sizes = [Infinity]) {
  for (const { file, connect } of steps) await (await connect(page)).end("close", split(bytesOf(file), sizes));
  page.pass(10);
  return page;
}
