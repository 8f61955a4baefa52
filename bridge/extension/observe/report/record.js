// The last turns' traffic, kept in the page's memory so that a site report can be made after a turn has failed.
// Bytes are only copied here. Nothing is decoded until the person asks.
"use strict";
conductorScript(({ bodies }, exports) => {
  const { performance } = globalThis;
  const encoder = new TextEncoder();

  const KIB = 1024;
  /** Of a longer exchange the beginning and the end are kept, which show the most of its format. */
  const [EXCHANGE_SIZE, BEGINNING_SIZE] = [1024 * KIB, 256 * KIB];
  /** Added to each step's size, so that many small steps reach the limit too. */
  const STEP_SIZE = 128;
  /** For how long after a send, and for how many of them, requests that no route knows are read. */
  const [AFTER_SEND_MS, AFTER_SEND_REQUESTS] = [15_000, 40];
  const EVENTS_KEPT = 64;

  /** Sign-in, sessions and accounts. A path that might be one of these is not recorded. */
  const PRIVATE = new RegExp(
    "auth(?!ors?\\b)|log[-_]?(?:in|out)|sign[-_]?(?:in|out|up)|(?<!process)session|token|credential|passw|cookie" +
      "|account|billing|payment|bootstrap|\\b(?:sso|saml|mfa|otp)\\b|/me$|/users?/current",
    "i",
  );
  /** Some transports carry headers and keys in their address. */
  const PRIVATE_PARAMETER = /header|auth|token|key|sig|verify/i;
  const ASSET = /\.(?:m?js|css|map|wasm|woff2?|ttf|png|jpe?g|gif|webp|avif|svg|ico|mp[34]|webm|pdf|zip)$/i;

  /** @typedef {{exchanges: Set<Observe.Kept>, size: number, maxSize: number, maxCount: number}} Pool */
  /** @type {(maxSize: number, maxCount: number) => Pool} */
  const pool = (maxSize, maxCount) => ({ exchanges: new Set(), size: 0, maxSize, maxCount });
  // Two pools, so that the page's traffic between turns cannot push a turn's traffic out.
  const [aroundTurns, betweenTurns] = [pool(3072 * KIB, 128), pool(1024 * KIB, 48)];

  /** @type {Observe.Json[]} */
  const events = [];
  let steps = 0;
  let lastSend = { at: -Infinity, requests: 0 };

  const now = () => Math.round(performance.now());
  const noteSend = () => (lastSend = { at: now(), requests: 0 });
  const isSending = () => now() - lastSend.at < AFTER_SEND_MS;
  const mayReadUnknown = () => isSending() && lastSend.requests++ < AFTER_SEND_REQUESTS;

  /** @param {URL} url */
  const isLeftAlone = ({ protocol, host, pathname }) =>
    !/^(?:http|ws)s?:$/.test(protocol) || PRIVATE.test(host + pathname) || ASSET.test(pathname);

  /** @param {URL} url */
  function withoutCredentials({ origin, pathname, searchParams }) {
    const query = [...searchParams].map(([key, value]) => [key, PRIVATE_PARAMETER.test(key) ? "-" : value]);
    return `${origin}${pathname}?${new URLSearchParams(query)}`.slice(0, 4 * KIB);
  }

  /** @param {Observe.Step} step */
  const sizeOf = (step) => STEP_SIZE + (step.bytes?.length ?? 0);

  /**
   * Drops the oldest steps from `first` on until the exchange fits, and leaves one gap in their place.
   * @param {Observe.Kept} kept @param {number} first @param {number} size
   */
  function shorten(kept, first, size) {
    let end = first;
    for (; kept.size > size && end < kept.steps.length && kept.steps[end].step !== "end"; end++) {
      kept.size -= sizeOf(kept.steps[end]);
    }
    if (end === first) return;
    const { order, at_ms } = kept.steps[first];
    kept.steps.splice(first, end - first, { step: "gap", order, at_ms });
    kept.size += STEP_SIZE;
  }

  /** @param {Observe.Kept} kept */
  const openingOf = (kept) => kept.steps.findIndex(({ step }) => step !== "open" && step !== "head");

  /**
   * Counts what an exchange has gained, and makes room at the cost of those that have been quiet for longest.
   * @param {Pool} pool @param {Observe.Kept} kept @param {number} gained
   */
  function grow(pool, kept, gained) {
    if (pool.exchanges.delete(kept)) pool.size -= kept.size;
    kept.size += gained;
    if (kept.size > EXCHANGE_SIZE && openingOf(kept) > 0) {
      let size = 0;
      const middle = kept.steps.findIndex((step) => step.step === "gap" || (size += sizeOf(step)) > BEGINNING_SIZE);
      // Well under the limit, so that this is seldom needed.
      shorten(kept, Math.max(middle, openingOf(kept)), EXCHANGE_SIZE - BEGINNING_SIZE / 4);
    }
    pool.exchanges.add(kept);
    pool.size += kept.size;
    for (const oldest of pool.exchanges) {
      if (pool.size <= pool.maxSize && pool.exchanges.size <= pool.maxCount) break;
      pool.exchanges.delete(oldest);
      pool.size -= oldest.size;
      // A stream or a socket that is still open is added to the pool again with its next step.
      if (openingOf(oldest) > 0) shorten(oldest, openingOf(oldest), 0);
    }
  }

  /**
   * Begins the record of one exchange, and returns the function that adds a step to it.
   * @param {Pool} pool @param {Observe.Sighting} sighting @param {boolean} read
   */
  function begin(pool, { url, via, method, reads }, read) {
    const about = { via, method, url: withoutCredentials(url), page: withoutCredentials(new URL(location.href)) };
    /** @type {Observe.Kept} */
    const kept = { ...about, recognised: reads !== undefined, read, steps: [], size: 0 };
    let ended = false;

    /**
     * @param {Omit<Observe.Step, "order" | "at_ms">} fields
     * @param {Observe.Bytes | Promise<Observe.Bytes>} [content]
     */
    return (fields, content) => {
      if (ended) return;
      ended = fields.step === "end";
      /** @type {Observe.Step} */
      const step = { ...fields, order: steps++, at_ms: now() };
      /** @param {Observe.Bytes} bytes */
      function fill(bytes) {
        if (step.step === "open" && bytes.length > EXCHANGE_SIZE / 2) return;
        if (kept.steps.lastIndexOf(step) < 0) return;
        step.bytes = bytes;
        grow(pool, kept, bytes.length);
      }
      kept.steps.push(step);
      grow(pool, kept, STEP_SIZE);
      if (content instanceof Promise) content.then(fill, () => {});
      else if (content) fill(content);
    };
  }

  /**
   * A file that the person uploads is not read.
   * @param {Observe.Json} body
   */
  function readUnknown(body) {
    const isUpload = body instanceof Blob || body instanceof FormData || body?.byteLength > EXCHANGE_SIZE;
    return isUpload ? undefined : bodies.readRequest(body);
  }

  /**
   * A body that is one Connect frame opens a stream. That may be long before the turns whose answers it will bring.
   * @param {unknown} body
   */
  function opensStream(body) {
    if (!ArrayBuffer.isView(body) || body.byteLength < 5) return false;
    const view = new DataView(body.buffer, body.byteOffset, body.byteLength);
    return view.getUint8(0) <= 1 && view.getUint32(1) === body.byteLength - 5;
  }

  /** @param {unknown} data */
  const readMessage = (data) => (typeof data === "string" ? encoder.encode(data) : bodies.readRequest(data));

  // A send is known without the site's selectors, since they may have changed too.
  /** @param {Observe.Json} element */
  const holdsDraft = (element) => /\S/.test(element.value ?? element.textContent);
  /** @param {Observe.Json} event */
  function notice({ type, key, shiftKey, target }) {
    const editors = '[contenteditable="true"], textarea';
    const sends =
      type === "keydown"
        ? key === "Enter" && !shiftKey && target.closest?.(editors)
        : target.closest?.('button, [role="button"]') && [...document.querySelectorAll(editors)].some(holdsDraft);
    if (sends) noteSend();
  }
  for (const type of ["keydown", "click"]) document.addEventListener(type, notice, true);

  exports.record = {
    /** @param {Observe.Sighting} sighting @param {unknown} body @returns {Observe.Tap | null} Null if not read. */
    request(sighting, body) {
      if (isLeftAlone(sighting.url)) return null;
      const { reads, method } = sighting;
      const isStream = reads === "stream" || opensStream(body);
      const read = isStream || reads !== undefined || (method !== "PUT" && mayReadUnknown());
      const add = begin(isStream || (read && isSending()) ? aroundTurns : betweenTurns, sighting, read);
      if (!read) {
        add({ step: "open" });
        return null;
      }
      add({ step: "open" }, reads ? bodies.readRequest(body) : readUnknown(body));
      return {
        // It may be a stream, and a copy of a stream would keep the page from closing it.
        streams: true,
        head: (status, header) => add({ step: "head", status, challenged: header("cf-mitigated") === "challenge" }),
        data: (chunk) => add({ step: "data" }, typeof chunk === "string" ? encoder.encode(chunk) : chunk.slice()),
        end: (how) => add({ step: "end", how }),
      };
    },

    /** @param {URL} url @param {Observe.SocketListener[]} listeners */
    socket(url, listeners) {
      if (isLeftAlone(url)) return null;
      const reads = listeners.length > 0 ? "stream" : undefined;
      const keepsSent = () => isSending() || listeners.some(({ sent }) => sent);
      const add = begin(aroundTurns, { url, via: "websocket", method: "GET", reads }, true);
      add({ step: "open" });
      return {
        received: (/** @type {unknown} */ data) => add({ step: "message" }, readMessage(data)),
        sent: (/** @type {unknown} */ data) => void (keepsSent() && add({ step: "sent" }, readMessage(data))),
        closed: () => add({ step: "end", how: "closed" }),
      };
    },

    event(/** @type {Observe.Json} */ { event, kind, reason, transport, verdict }) {
      if (event === "turn") noteSend();
      if (!["turn", "final", "ended"].includes(event)) return;
      events.push({ at_ms: now(), event, kind, reason, transport, verdict });
      if (events.length > EVENTS_KEPT) events.shift();
    },

    snapshot: () => ({
      at_ms: now(),
      events: [...events],
      exchanges: [...aroundTurns.exchanges, ...betweenTurns.exchanges]
        .map((kept) => ({ ...kept, steps: [...kept.steps] }))
        .sort((a, b) => a.steps[0].order - b.steps[0].order),
    }),
  };
});
