// Puts a site report's traffic back on the wire, to a page with the shipped observers.
import { gzipSync } from "node:zlib";
import { openPage } from "./page.js";
import { varint } from "./wire.js";

const bytes = (piece) => Buffer.from(typeof piece === "string" ? piece : encode(piece));
const text = (piece) => bytes(piece).toString();
const whole = (pieces) => Buffer.concat(pieces.map(bytes));
const kindOf = (value) => Object.keys(value ?? {}).find((key) => Object.hasOwn(ENCODERS, key));

function encode(piece) {
  const kind = kindOf(piece);
  if (!kind) throw new SyntaxError(`${JSON.stringify(piece)} is no piece of traffic`);
  const encoded = Buffer.from(ENCODERS[kind](piece[kind], piece));
  return piece.cut ? encoded.subarray(0, -1) : encoded;
}

function field(number, value) {
  if (typeof value === "number") return Buffer.from([...varint(number * 8), ...varint(value)]);
  const content = bytes(value);
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(content.length)]), content]);
}

const ENCODERS = {
  $all: whole,
  $base64: (piece) => bytes(piece).toString("base64"),
  $batch: (piece) => `${text(piece).length}\n${text(piece)}`,
  $bytes: () => Buffer.alloc(5, 0xff),
  $connect(piece, { flags }) {
    const payload = flags & 1 ? gzipSync(bytes(piece)) : bytes(piece);
    const header = Buffer.from([flags, 0, 0, 0, 0]);
    header.writeUInt32BE(payload.length, 1);
    return Buffer.concat([header, payload]);
  },
  $form: (fields) => new URLSearchParams(fields.map(([name, piece]) => [name, text(piece)])).toString(),
  $guard: () => ")]}'\n\n",
  $json: (tree) => JSON.stringify(tree, (_, value) => (kindOf(value) ? text(value) : value)),
  $line: (piece) => `${text(piece)}\n`,
  $numbered: (piece, { kind }) => `${kind}:${text(piece)}\n`,
  $proto: (fields) => Buffer.concat(Object.entries(fields).flatMap(([n, all]) => all.map((value) => field(n, value)))),
  $sized: (piece) => `${text(piece).length + 2}\n${text(piece)}\n`,
  $sse: (piece, { event }) => `${event === undefined ? "" : `event: ${event}\n`}data: ${text(piece)}\n\n`,
};

/** What each later step of a request does. The hooks treat fetch and XMLHttpRequest alike, so fetch stands for both. */
function request(page, { method, url, content }) {
  const aborter = new AbortController();
  let server, respond, refuse;
  const stream = new ReadableStream({ start: (controller) => void (server = controller) });
  page.network.answer = () => new Promise((...settlers) => ([respond, refuse] = settlers));
  page.window
    .fetch(url, { method, body: content && whole(content), signal: aborter.signal })
    .then((response) => response.arrayBuffer())
    .catch(() => {});
  return {
    head({ status, challenged }) {
      const headers = challenged ? { "cf-mitigated": "challenge" } : {};
      if (status >= 200) respond(new Response([204, 205, 304].includes(status) ? null : stream, { status, headers }));
    },
    data: ({ content }) => server.enqueue(Uint8Array.from(whole(content))),
    end({ how }) {
      if (how === "closed") return server.close();
      if (how === "aborted") aborter.abort();
      server.error(new TypeError(how));
      refuse(new TypeError(how));
    },
  };
}

function socket(page, { url }) {
  const { socket, deliver, close } = page.socket(url);
  return {
    message: ({ content = [] }) => deliver(whole(content).toString()),
    sent: ({ content = [] }) => socket.send(whole(content).toString()),
    end: close,
  };
}

/** Returns the page, whose `events` are what the observers made of the report. */
export async function replay({ platform, traffic, at_ms }) {
  const page = openPage(platform);
  const connections = new Map();
  for (const step of traffic) {
    page.passUntil(step.at_ms);
    if (step.step === "open") {
      page.window.location.href = step.page;
      connections.set(step.request, (step.via === "websocket" ? socket : request)(page, step));
    } else {
      await connections.get(step.request)[step.step]?.(step);
    }
    await page.settle();
  }
  page.passUntil(at_ms);
  return page;
}
