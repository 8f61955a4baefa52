// The framing of a Connect stream: a byte of flags, a big-endian length of four bytes, and the payload.
"use strict";
conductorScript(({ values, bodies }, exports) => {
  const { MAX_SIZE } = values;
  const { gunzip, join } = bodies;
  const [COMPRESSED, TRAILER] = [0x01, 0x02];
  const HEADER_SIZE = 5;

  exports.connectFrames = {
    HEADER_SIZE,
    COMPRESSED,
    TRAILER,

    /**
     * The reader throws when the framing is lost, since nothing after that can be read.
     * @param {(payload: Observe.Bytes | null) => void} onPayload Gets null for one that cannot be decompressed.
     * @param {(payload: Observe.Bytes | null) => void} [onTrailer]
     */
    reader(onPayload, onTrailer) {
      /** @type {Observe.Bytes[]} */
      let chunks = [];
      let size = 0;
      let needed = HEADER_SIZE;

      return async (/** @type {Observe.Bytes} */ chunk) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size < needed) return;
        let rest = join(chunks);
        for (needed = HEADER_SIZE; rest.length >= HEADER_SIZE; needed = HEADER_SIZE) {
          const header = new DataView(rest.buffer, rest.byteOffset);
          const flags = header.getUint8(0);
          needed += header.getUint32(1);
          if (flags > (COMPRESSED | TRAILER) || needed > MAX_SIZE) throw new SyntaxError("not a Connect frame");
          if (rest.length < needed) break;
          const payload = rest.subarray(HEADER_SIZE, needed);
          rest = rest.subarray(needed);
          const take = flags & TRAILER ? onTrailer : onPayload;
          take?.(flags & COMPRESSED ? await gunzip(payload).catch(() => null) : payload);
        }
        chunks = [rest];
        size = rest.length;
      };
    },
  };
});
