// Protocol buffers, read by field number and without a schema.
"use strict";
conductorScript(({ values }, exports) => {
  const { utf8 } = values;
  const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];

  /**
   * @param {Observe.Bytes} bytes
   * @returns {Map<number, (number | Observe.Bytes)[]> | null} Null unless the bytes are exactly one message.
   */
  function split(bytes) {
    const fields = new Map();
    let offset = 0;

    // Exact up to 2^53, which holds every length and enum; NaN when it is cut off or too long.
    function varint() {
      let value = 0;
      for (let shift = 0; shift < 70 && offset < bytes.length; shift += 7) {
        const byte = bytes[offset++] ?? 0;
        value += (byte & 0x7f) * 2 ** shift;
        if (byte < 0x80) return value;
      }
      return NaN;
    }

    while (offset < bytes.length) {
      const tag = varint();
      const [field, type] = [Math.floor(tag / 8), tag % 8];
      if (field === 0) return null;
      if (type === FIXED64 || type === FIXED32) {
        offset += type === FIXED64 ? 8 : 4;
        continue;
      }
      const number = varint();
      if ((type !== VARINT && type !== DELIMITED) || Number.isNaN(number)) return null;
      if (!fields.has(field)) fields.set(field, []);
      fields.get(field).push(type === VARINT ? number : bytes.subarray(offset, (offset += number)));
    }
    return offset === bytes.length ? fields : null;
  }

  /** @param {Observe.Bytes} bytes @returns {Observe.Proto | null} */
  function decode(bytes) {
    const fields = split(bytes);
    if (!fields) return null;
    /** @param {number} field */
    const chunks = (field) => (fields.get(field) ?? []).filter((value) => typeof value !== "number");

    /** @type {Observe.Proto} */
    const proto = {
      has: (field) => fields.has(field),
      fields: () => [...fields.keys()],
      number: (field) =>
        fields
          .get(field)
          ?.filter((value) => typeof value === "number")
          .at(-1) ?? 0,
      strings: (field) => chunks(field).map(utf8),
      string: (...path) =>
        proto
          .message(...path.slice(0, -1))
          ?.strings(path.at(-1) ?? 0)
          .at(-1) ?? "",
      message(...path) {
        const [field, ...rest] = path;
        if (field === undefined) return proto;
        const chunk = chunks(field).at(-1);
        return (chunk && decode(chunk)?.message(...rest)) ?? null;
      },
      messages: (field) =>
        chunks(field).map((chunk) => {
          const message = decode(chunk);
          if (!message) throw new SyntaxError("not a message");
          return message;
        }),
    };
    return proto;
  }

  exports.protobuf = { decode, split };
});
