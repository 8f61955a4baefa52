// The recordings of the real sites, which lie beside the repository, and how each is played to a page.
import { existsSync, readFileSync } from "node:fs";
import { TRANSPORTS, claude, gemini, split } from "./wire.js";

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

function fieldsOf(tree) {
  const fields = {};
  for (const [field, value] of tree) (fields[field] ??= []).push(Array.isArray(value) ? fieldsOf(value) : value);
  return fields;
}

export function bytesOf(file) {
  const bytes = readFileSync(new URL(file, FOLDER));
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

/** Every recording of traffic in the two indexes. An entry with no steps is a saved page. */
export const recordings = absent
  ? []
  : [
      ...JSON.parse(bytesOf("index.json")).captures.map(fromCapture),
      ...JSON.parse(bytesOf("more/index.json"))
        .recordings.filter(({ steps }) => steps)
        .map(fromSteps),
    ];

export async function play(page, { steps }, sizes = [Infinity]) {
  for (const { file, connect } of steps) await (await connect(page)).end("close", split(bytesOf(file), sizes));
  page.pass(10);
  return page;
}
