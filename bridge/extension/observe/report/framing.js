// Cuts a body into its frames for a site report. It detects the framing, since the site may have changed that.
"use strict";
conductorScript(({ values, bodies, connectFrames, framings, structure }, exports) => {
  const { HEADER_SIZE, COMPRESSED, TRAILER } = connectFrames;
  const GUARD = ")]}'";
  const NUMBERED = /^(\d{1,2}):([[{].*|null)/s;

  /** @typedef {[end: number, piece: Observe.Piece]} Frame A redacted frame, and the offset at which it was complete. */
  /** @typedef {(text: string, place: Observe.Place) => Frame[]} Framer */

  /** @param {string} data @param {Observe.Place} place */
  function eventData(data, place) {
    if (/^(?:\[DONE\]|"v\d")$/.test(data)) return data === "[DONE]" ? data : { $json: values.parseJson(data) };
    const piece = structure.text(data, place);
    return typeof piece === "string" && values.parseJson(data) !== undefined ? { $json: piece } : piece;
  }

  /** @type {Framer} */
  function events(text, place) {
    /** @type {Frame[]} */
    const frames = [];
    /** @type {{event?: string, data: string[]}} */
    let open = { data: [] };
    /** @param {number} end @param {true} [cut] */
    function close(end, cut) {
      const { event, data } = open;
      open = { data: [] };
      if (event === undefined && data.length === 0) return;
      frames.push([end, { event, $sse: eventData(data.join("\n").trim(), place), cut }]);
    }
    for (const { 0: whole, index } of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
      const line = whole.trimEnd();
      if (line.startsWith("data:")) open.data.push(line.slice(5).trimStart());
      else if (line.startsWith("event:")) open.event = place.redaction.name(line.slice(6).trim());
      else if (line === "" && whole.endsWith("\n")) close(index + whole.length);
    }
    close(text.length, true);
    return frames;
  }

  /** @type {Framer} Keeps one of a run of lines that are equal once redacted, as those of an HTML page are. */
  function lines(text, place) {
    /** @type {Frame[]} */
    const frames = [];
    for (const { 0: line, index } of text.matchAll(/[^\n]+\n?/g)) {
      if (line.trim() === "") continue;
      const piece = structure.text(line.trim(), place);
      if (piece !== frames.at(-1)?.[1].$line) frames.push([index + line.length, { $line: piece }]);
    }
    return frames;
  }

  /** @type {Framer} Lines that begin with a number for their kind, and a colon. */
  function numbered(text, place) {
    return [...text.matchAll(/[^\n]+\n?/g)].map(({ 0: line, index }) => {
      const [, kind, data] = NUMBERED.exec(line.trim()) ?? [];
      const piece = data === "null" ? { $json: null } : structure.text(data ?? line.trim(), place);
      return [index + line.length, kind ? { kind: Number(kind), $numbered: piece } : { $line: piece }];
    });
  }

  /** @type {Framer} Lines of JSON between lines of lengths, after the prefix `GUARD`. */
  function envelopes(text, place) {
    return [...text.matchAll(/[^\n]+\n?/g)].flatMap(({ 0: whole, index }) => {
      const line = whole.trim();
      if (/^\d*$/.test(line)) return [];
      const piece = line === GUARD ? { $guard: null } : { $sized: structure.text(line, { ...place, enveloped: true }) };
      return [/** @type {Frame} */ ([index + whole.length, piece])];
    });
  }

  /** @type {Framer} A length, a newline and that much JSON. */
  function batches(text, place) {
    /** @type {Frame[]} */
    const frames = [];
    const header = /\s*(\d+)\n/y;
    let end = 0;
    for (let found; (found = header.exec(text)); header.lastIndex = end) {
      end = header.lastIndex + Number(found[1]);
      const piece = structure.text(text.slice(header.lastIndex, end), { ...place, enveloped: true });
      frames.push([Math.min(end, text.length), { $batch: piece, cut: end > text.length || undefined }]);
    }
    if (/\D/.test(text.slice(end).trim())) frames.push([text.length, { $line: "text" }]);
    return frames;
  }

  /** @type {[opening: RegExp, framer: Framer, boundary: RegExp][]} `boundary` finds the next frame after a gap. */
  const TEXT_FRAMINGS = [
    [/^\s*(?:(?:data|event|id|retry):|:[^\n]*\n)/, events, /\n\r?\n/],
    [/^\)\]\}'/, envelopes, /\n/],
    [/^\s*\d+\n\[/, batches, /\](?=\d+\n\[)/],
    [NUMBERED, numbered, /\n/],
    [/^/, lines, /\n/],
  ];

  /**
   * The Connect frames from an offset on, and the offset at which valid frames end.
   * @param {Observe.Bytes} bytes
   */
  function splitConnect(bytes, offset = 0) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const frames = [];
    while (offset + HEADER_SIZE <= bytes.length && bytes[offset] <= (COMPRESSED | TRAILER)) {
      const end = offset + HEADER_SIZE + view.getUint32(offset + 1);
      if (end > values.MAX_SIZE) break;
      frames.push({ flags: bytes[offset], payload: bytes.subarray(offset + HEADER_SIZE, end), end });
      offset = end;
    }
    return { frames, end: offset };
  }

  /** @param {Observe.Bytes} bytes @param {Observe.Place} place @param {number} offset */
  async function connect(bytes, place, offset) {
    const { frames, end } = splitConnect(bytes, offset);
    /** @type {Frame[]} */
    const redacted = [];
    for (const { flags, payload, end } of frames) {
      const cut = end > bytes.length || undefined;
      const plain = cut ? null : flags & COMPRESSED ? await bodies.gunzip(payload).catch(() => null) : payload;
      redacted.push([end, { flags, $connect: plain ? single(plain, place) : { $bytes: null }, cut }]);
    }
    if (end + HEADER_SIZE <= bytes.length) redacted.push([bytes.length, { $bytes: null }]);
    return redacted;
  }

  /** @param {Observe.Bytes} bytes One document or message. @param {Observe.Place} place */
  function single(bytes, place) {
    const text = values.utf8(bytes);
    return structure.documentIn(text) ? structure.text(text, place) : structure.binary(bytes, place);
  }

  /**
   * Gives each chunk the frames that it completed.
   * @param {Frame[]} frames
   * @param {{length: number}[]} chunks
   */
  function assignToChunks(frames, chunks) {
    let [end, next] = [0, 0];
    return chunks.map(({ length }, index) => {
      end = index === chunks.length - 1 ? Infinity : end + length;
      const first = next;
      while (next < frames.length && frames[next][0] <= end) next++;
      return frames.slice(first, next).map(([, piece]) => piece);
    });
  }

  /**
   * Returns the function that redacts a run of a body's chunks, in the framing that these bytes open with.
   * @param {Observe.Bytes} opening
   * @param {Observe.Place} place
   * @returns {(chunks: Observe.Bytes[], afterGap: boolean) => Promise<Observe.Piece[][]>}
   */
  function readerFor(opening, place) {
    if (opening[0] <= (COMPRESSED | TRAILER)) {
      return async (chunks, afterGap) => {
        const bytes = bodies.join(chunks);
        // Bytes inside a frame are taken for the next frame only if whole frames follow them to the very end.
        const isFrame = (/** @type {number} */ _, /** @type {number} */ at) =>
          bytes[at] <= (COMPRESSED | TRAILER) && splitConnect(bytes, at).end === bytes.length;
        const start = afterGap ? bytes.findIndex(isFrame) : 0;
        return assignToChunks(start < 0 ? [] : await connect(bytes, place, start), chunks);
      };
    }
    const text = values.utf8(opening);
    if (structure.documentIn(text) || structure.messageIn(opening)) {
      return async (chunks, afterGap) => assignToChunks(afterGap ? [] : [[Infinity, single(opening, place)]], chunks);
    }
    const objects = /^\{.*\}$/.test(text) ? framings.inMessage(text) : [];
    if (objects.length > 1) {
      /** @type {Frame[]} Objects with nothing between them, as in a socket's message. */
      const frames = objects.map(({ data }) => [Infinity, structure.text(JSON.stringify(data), place)]);
      return async (chunks, afterGap) => assignToChunks(afterGap ? [] : frames, chunks);
    }
    if (place.sent && /^[\w.%$-]+=\S*$/.test(text)) {
      return async (chunks) => assignToChunks([[Infinity, structure.form(text, place)]], chunks);
    }
    const [, framer, boundary] = TEXT_FRAMINGS.find(([pattern]) => pattern.test(text)) ?? TEXT_FRAMINGS[0];
    return async (chunks, afterGap) => {
      const decoder = new TextDecoder();
      const texts = chunks.map((chunk) => decoder.decode(chunk, { stream: true }));
      const whole = texts.join("");
      const found = afterGap ? boundary.exec(whole) : null;
      const start = found ? found.index + found[0].length : afterGap ? whole.length : 0;
      const frames = framer(whole.slice(start), place);
      return assignToChunks(
        frames.map(([end, piece]) => [start + end, piece]),
        texts,
      );
    };
  }

  exports.framing = {
    /**
     * Takes a body as runs of chunks with gaps between them, and gives the frames that each chunk completed.
     * @param {Observe.Bytes[][]} runs @param {Pick<Observe.Place, "redaction" | "sent" | "failing">} about
     */
    async redact(runs, about) {
      /** @type {Observe.Place} */
      const place = {
        ...about,
        key: "",
        depth: 0,
        events: (text, inner) => events(text, { ...inner, key: "" }).map(([, piece]) => piece),
      };
      const read = readerFor(bodies.join(runs.find((chunks) => chunks.length > 0) ?? []), place);
      const redacted = [];
      for (const [index, chunks] of runs.entries()) {
        const byChunk = await read(chunks, index > 0);
        // A frame that a gap has cut would swallow those after it.
        redacted.push(index < runs.length - 1 ? byChunk.map((pieces) => pieces.filter(({ cut }) => !cut)) : byChunk);
      }
      return redacted.flat();
    },
  };
});
