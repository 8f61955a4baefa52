// A page with one site's shipped scripts, in their order, on a network and a clock that tests drive.
import { once } from "node:events";
import { setImmediate as nextTask } from "node:timers/promises";
import vm from "node:vm";
import { definitions, read, scriptsFor } from "../support.js";

const PLATFORM = {
  ...{ URL, URLSearchParams, TextDecoder, Request, Response, ReadableStream, DecompressionStream },
  ...{ CustomEvent, crypto, atob, TextEncoder, Blob, FormData },
};
const compiled = new Map();

function scriptsOf(site) {
  if (!compiled.has(site)) {
    const compile = (file) => new vm.Script(read(file), { filename: file });
    compiled.set(site, scriptsFor(site, "MAIN").map(compile));
  }
  return compiled.get(site);
}

function xhrClass() {
  return class extends EventTarget {
    readyState = 0;
    status = 0;
    responseType = "";
    responseText = "";
    open() {
      Object.assign(this, { readyState: 1, status: 0, responseText: "" });
    }
    send() {}
    abort() {
      this.change({ readyState: 4, status: 0, responseText: "" });
      this.readyState = 0;
    }
    getAllResponseHeaders = () => "";
    change(state) {
      Object.assign(this, state);
      this.dispatchEvent(new Event("readystatechange"));
    }
  };
}

/** The two events of a request for a chat's messages that succeeds. */
export const loadingOf = (conversation_id) =>
  [false, true].map((done) => ({ event: "loading", conversation_id, done }));

/** `site` is a platform or a definition. With `defined: false`, the observers get it only at `page.define()`. */
export function openPage(site, { path = "/", globals = {}, defined = true } = {}) {
  const definition = definitions[site] ?? site;
  const location = new URL(path, definition.origins[0]);
  const document = Object.assign(new EventTarget(), { baseURI: location.href });
  const events = [];
  document.addEventListener("conductor:observed", ({ detail }) => events.push(JSON.parse(detail)));
  const timers = new Set();
  let now = 0;
  const network = { answer: null };
  const window = {
    ...PLATFORM,
    ...globals,
    document,
    location,
    fetch: (input, init) => network.answer(input, init),
    XMLHttpRequest: xhrClass(),
    WebSocket: class extends EventTarget {
      send() {}
    },
    performance: { now: () => now },
    setTimeout(run, ms) {
      const timer = { run, ms, due: now + ms };
      timers.add(timer);
      return timer;
    },
    clearTimeout: (timer) => timers.delete(timer),
  };
  const given = Object.keys(window);
  vm.createContext(window);
  let enqueue;
  for (const script of scriptsOf(definition.platform)) {
    script.runInContext(window);
    enqueue ??= window.conductorScript(({ exchanges }) => exchanges?.enqueue);
  }

  function define({ reading = {} } = definition) {
    defined = true;
    document.dispatchEvent(new CustomEvent("conductor:reading", { detail: JSON.stringify(reading) }));
  }
  if (defined) define();

  async function settle() {
    await nextTask();
    if (defined) await new Promise(enqueue);
  }

  /** Starts a fetch, reads its response as a page would, and gives the server's end of it. */
  async function fetch(url, { method = "POST", body, status = 200, headers } = {}) {
    const aborter = new AbortController();
    let server;
    const stream = new ReadableStream({ start: (controller) => void (server = controller) });
    aborter.signal.addEventListener("abort", () => server.error(aborter.signal.reason));
    network.answer = async () => new Response(stream, { status, headers });
    const response = await window.fetch(url, { method, body, signal: aborter.signal });
    const received = response.arrayBuffer().then(Buffer.from, (error) => error);
    return connection({
      received,
      write: (chunk) => server.enqueue(Uint8Array.from(Buffer.from(chunk))),
      close: () => server.close(),
      fail: () => server.error(new TypeError("network error")),
      abort: () => aborter.abort(),
    });
  }

  async function xhr(url, { method = "POST", body, status = 200 } = {}) {
    const request = new window.XMLHttpRequest();
    const decoder = new TextDecoder();
    request.open(method, url);
    request.send(body);
    request.change({ readyState: 2, status });
    return connection({
      write(chunk) {
        const responseText = request.responseText + decoder.decode(Buffer.from(chunk), { stream: true });
        request.change({ readyState: 3, responseText });
      },
      close: () => request.change({ readyState: 4 }),
      fail: () => request.change({ readyState: 4, status: 0, responseText: "" }),
      abort: () => request.abort(),
    });
  }

  async function connection({ write, received, ...endings }) {
    const self = {
      received,
      async write(...chunks) {
        for (const [index, chunk] of chunks.flat().entries()) {
          write(chunk);
          // Node's streams slow down with a long queue.
          if (index % 1000 === 999) await settle();
        }
        await settle();
      },
      async end(how, ...chunks) {
        await self.write(...chunks);
        endings[how]();
        await settle();
      },
    };
    await settle();
    return self;
  }

  return {
    window,
    network,
    events,
    settle,
    define,
    fetch,
    xhr,
    leftGlobals: () => Object.keys(window).filter((key) => !given.includes(key)),
    of: (kind) => events.filter(({ event }) => event === kind),
    /** Each final's text, and each ending's reason in brackets. */
    outcomes: () =>
      events.flatMap((e) => (e.event === "final" ? e.raw_text : e.event === "ended" ? `(${e.reason})` : [])),
    async load(url, content, options) {
      await (await fetch(url, { method: "GET", ...options })).end("close", content);
    },
    socket(url = "wss://ws.chatgpt.com/p1/ws/user/u1") {
      const socket = new window.WebSocket(url);
      const fire = (type, data) => (socket.dispatchEvent(Object.assign(new Event(type), { data })), settle());
      fire("open");
      const deliver = (data) => fire("message", data);
      return { socket, deliver, send: (message) => deliver(JSON.stringify(message)), close: () => fire("close") };
    },
    /** Runs the timers that are due within this long. */
    pass(seconds) {
      now += seconds * 1000;
      for (const timer of timers) if (timer.ms <= seconds * 1000 && timers.delete(timer)) timer.run();
    },
    /** Moves the clock to this many milliseconds after the page's load. */
    passUntil(ms) {
      now = ms;
      for (const timer of [...timers].sort((a, b) => a.due - b.due)) {
        if (timer.due <= now && timers.delete(timer)) timer.run();
      }
    },
    /** Clicks the Stop button of this chat, as the content script reports it. */
    clickStop(conversationId = null) {
      document.dispatchEvent(new CustomEvent("conductor:stop-clicked", { detail: conversationId }));
      return settle();
    },
    /** Presses Enter in an editor, as for a send. */
    pressEnter() {
      const event = Object.assign(new Event("keydown"), { key: "Enter" });
      document.dispatchEvent(Object.defineProperty(event, "target", { value: { closest: () => true } }));
    },
    /** The page's part of a site report, as it crosses to the content script. */
    async report() {
      const answered = once(document, "conductor:report");
      document.dispatchEvent(new CustomEvent("conductor:make-report"));
      return (await answered)[0].detail;
    },
  };
}
