// The ways in which a response, or a socket's message, divides into frames.
"use strict";
conductorScript(({ values, sse, connectFrames }, exports) => {
  const { MAX_SIZE, lines, parseJson, utf8 } = values;

  /** @typedef {(frame: Defined.Frame) => void} OnFrame */

  /** @param {string | null} event @param {string} text @returns {Defined.Frame} */
  function frameOf(event, text) {
    const data = parseJson(text);
    return data === undefined ? { event, data: text, is_text: true } : { event, data };
  }

  /**
   * What nothing has closed may be cut anywhere, so it counts only if it is whole.
   * @param {Defined.Frame} frame @param {OnFrame} onFrame @returns {"torn" | void}
   */
  function takeRest(frame, onFrame) {
    if (!frame.is_text || frame.data === "[DONE]") onFrame(frame);
    else if (frame.data || frame.event) return "torn";
  }

  /** @param {(line: string) => Defined.Frame} parse @param {OnFrame} onFrame @returns {Defined.Framing} */
  function byLine(parse, onFrame) {
    const input = lines((line) => line && onFrame(parse(line)));
    return { text: input.push, close: () => takeRest(parse(input.rest()), onFrame) };
  }

  /** @param {OnFrame} onFrame @returns {Required<Omit<Defined.Framing, "bytes">>} */
  function json(onFrame) {
    let body = "";
    return {
      text(chunk) {
        if ((body += chunk).length > MAX_SIZE) throw new RangeError("document too long");
      },
      close: () => takeRest(frameOf("body", body), onFrame),
    };
  }

  /**
   * A site may refuse a turn under HTTP 200, with plain JSON in place of its stream.
   * @param {Defined.Framing} stream @param {OnFrame} onFrame @returns {Defined.Framing}
   */
  function orJson(stream, onFrame) {
    const [plain, decoder] = [json(onFrame), new TextDecoder()];
    /** @type {boolean | undefined} */
    let isPlain;
    /** @param {Observe.Bytes} chunk */
    function bytes(chunk) {
      if (chunk.length > 0) isPlain ??= chunk[0] === 0x7b;
      return isPlain ? plain.text(decoder.decode(chunk, { stream: true })) : stream.bytes?.(chunk);
    }
    return {
      text(chunk) {
        if (chunk.trim()) isPlain ??= chunk.trimStart().startsWith("{");
        (isPlain ? plain : stream).text?.(chunk);
      },
      bytes: stream.bytes && bytes,
      close: () => (isPlain ? plain : stream).close(),
    };
  }

  /** @param {string} line */
  function prefixed(line) {
    const colon = line.indexOf(":");
    return frameOf(colon < 0 ? null : line.slice(0, colon), line.slice(colon + 1));
  }

  /** @type {Record<string, (onFrame: OnFrame) => Defined.Framing>} */
  const overHttp = {
    json,
    lines: (onFrame) => byLine((line) => frameOf(null, line), onFrame),
    prefixed_lines: (onFrame) => orJson(byLine(prefixed, onFrame), onFrame),
    sse(onFrame) {
      const events = sse.events((data, event) => onFrame(frameOf(event, data)));
      const close = () => takeRest(frameOf(events.restName(), events.rest()), onFrame);
      return orJson({ text: events.push, close }, onFrame);
    },
    connect(onFrame) {
      /** @type {(event: string | null) => (payload: Observe.Bytes | null) => void} */
      const named = (event) => (payload) => onFrame(frameOf(event, payload ? utf8(payload) : ""));
      return orJson({ bytes: connectFrames.reader(named(null), named("trailer")), close() {} }, onFrame);
    },
  };

  exports.framings = {
    overHttp,

    /** @param {string} message A socket's, which may hold several objects with nothing between them. */
    inMessage(message) {
      const whole = frameOf(null, message);
      if (!whole.is_text) return [whole];
      const frames = [];
      let [start, depth, quoted] = [0, 0, false];
      for (let i = 0; i < message.length; i++) {
        if (quoted && message[i] === "\\") i++;
        else if (message[i] === '"') quoted = !quoted;
        else if (!quoted && message[i] === "{") depth++;
        else if (!quoted && message[i] === "}" && --depth === 0) {
          frames.push(frameOf(null, message.slice(start, i + 1)));
          start = i + 1;
        }
      }
      return message.slice(start).trim() ? [...frames, frameOf(null, message.slice(start))] : frames;
    },

    /** @param {Observe.Bytes} body A request's: JSON, JSON in one Connect frame, or a form. @returns {Observe.Json} */
    inRequest(body) {
      const { HEADER_SIZE } = connectFrames;
      const text = utf8(body[0] === 0 ? body.subarray(HEADER_SIZE) : body);
      return parseJson(text) ?? Object.fromEntries(new URLSearchParams(text));
    },
  };
});
