// The framing of a Connect stream: a byte of flags, a big-endian length of four bytes, and the payload.
(() => {
  "use strict";
  const { MAX_SIZE } = ConductorObserver.values;
  const { gunzip, join } = ConductorObserver.bodies;
  const [COMPRESSED, TRAILER] = [0x01, 0x02];
  const HEADER_SIZE = 5;

  ConductorObserver.connect = {
    // A payload that cannot be decompressed is passed as null. Lost framing throws, since nothing after it can be read.
    frames(onPayload) {
      /** @type {Observe.Bytes[]} */
      let chunks = [];
      let size = 0;
      let needed = HEADER_SIZE;

      return async (chunk) => {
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
          if (!(flags & TRAILER)) onPayload(flags & COMPRESSED ? await gunzip(payload).catch(() => null) : payload);
        }
        chunks = [rest];
        size = rest.length;
      };
    },
  };
})();
