// Request bodies and compressed frames, as bytes.
"use strict";
conductorScript(({ values }, exports) => {
  const { MAX_SIZE } = values;

  /** @param {Observe.Bytes[]} chunks */
  function join(chunks) {
    const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
    let offset = 0;
    for (const chunk of chunks) {
      whole.set(chunk, offset);
      offset += chunk.length;
    }
    return whole;
  }

  /** @param {Observe.Bytes} bytes */
  async function gunzip(bytes) {
    const { readable, writable } = new DecompressionStream("gzip");
    const writer = writable.getWriter();
    // Bad input fails the read below as well, which is where it is reported.
    writer.write(bytes).catch(() => {});
    writer.close().catch(() => {});
    const reader = readable.getReader();
    const chunks = [];
    let size = 0;
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      size += read.value.length;
      if (size > MAX_SIZE) {
        await reader.cancel();
        throw new RangeError("too large once decompressed");
      }
      chunks.push(read.value);
    }
    return join(chunks);
  }

  /**
   * Copies the body before its first `await`, since the page may reuse a buffer as soon as its call returns.
   * @param {unknown} body
   */
  async function readRequest(body) {
    if (body === null || body === undefined || body instanceof ReadableStream) return new Uint8Array();
    const copy = body instanceof Request ? body.clone() : new Response(/** @type {BodyInit} */ (body));
    const bytes = new Uint8Array(await copy.arrayBuffer());
    return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(bytes) : bytes;
  }

  /**
   * A request's body that can still be read after the page's call has returned.
   * @param {unknown} body
   */
  function keep(body) {
    if (body instanceof Request) return body.clone();
    if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
    return body instanceof ArrayBuffer ? body.slice(0) : body;
  }

  /** @param {string} text In either alphabet. */
  function fromBase64(text) {
    try {
      const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/").replaceAll(".", "="));
      const bytes = new Uint8Array(binary.length);
      for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
      return bytes;
    } catch {
      return null;
    }
  }

  exports.bodies = { fromBase64, gunzip, join, keep, readRequest };
});
