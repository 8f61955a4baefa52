// Takes JSON, forms and protobuf apart for a site report, down to the values that `redaction.js` replaces.
// A person's text can look like any of these, so a string is opened only where a protocol is known to nest one.
"use strict";
conductorScript(({ values, bodies, words, protobuf }, exports) => {
  const { parseJson } = values;

  const MAX_DEPTH = 32;
  const MAX_FIELD = 2047;
  const CARRIER_KEY = /^(?:encoded_item|payload|data|frame|envelope)$/;
  const ERROR_KEY = /^(?:error|error_code)$/;
  const PATCH_OPERATIONS = ["add", "append", "remove", "replace"];
  const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f]/;
  const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

  /** @param {Observe.Bytes} bytes */
  function textIn(bytes) {
    try {
      return strict.decode(bytes);
    } catch {
      return null;
    }
  }

  /** @param {string} text A JSON object or array. Anything else that parses could be a word of an answer. */
  const documentIn = (text) => (/^\s*[[{]/.test(text) ? parseJson(text) : undefined);

  /**
   * The fields of a protobuf message. Plain text often parses as one ("hi" does), and its letters would then show as
   * field numbers, so printable bytes count only in the forms that a wrapper of a string takes.
   * @param {Observe.Bytes} bytes
   * @returns {ReturnType<typeof protobuf.split>}
   */
  function messageIn(bytes, depth = 0) {
    const fields = depth < MAX_DEPTH ? protobuf.split(bytes) : null;
    if (!fields?.size || [...fields.keys()].some((field) => field > MAX_FIELD)) return null;
    const text = textIn(bytes);
    if (text === null || CONTROL.test(text)) return fields;
    /** @param {number} field @param {number | Observe.Bytes} value */
    const isWrapped = (field, value) =>
      typeof value !== "number" &&
      (field === 1 || /^[\w-]*[0-9a-f]{12}$/.test(textIn(value) ?? "") || messageIn(value, depth + 1));
    return [...fields].every(([field, all]) => all.every((value) => isWrapped(field, value))) ? fields : null;
  }

  /** @param {Observe.Bytes} bytes @param {Observe.Place} place @returns {Observe.Piece} */
  function binary(bytes, place) {
    const fields = messageIn(bytes, place.depth);
    if (!fields) {
      const text = textIn(bytes);
      return text === null ? { $bytes: null } : place.redaction.string(text, place);
    }
    const inner = { ...place, key: "", depth: place.depth + 1 };
    /** @param {number | Observe.Bytes} value */
    const piece = (value) => (typeof value === "number" ? place.redaction.number(value, inner) : binary(value, inner));
    return { $proto: Object.fromEntries([...fields].map(([field, all]) => [field, all.map(piece)])) };
  }

  /** @param {string} text @param {Observe.Place} place @returns {Observe.Piece} */
  function string(text, place) {
    const { redaction, key, enveloped } = place;
    if (enveloped && words.tags.includes(text)) return text;
    if (!enveloped && !CARRIER_KEY.test(key)) return redaction.string(text, place);
    const inner = { ...place, enveloped: false, depth: place.depth + 1 };
    const nested = documentIn(text);
    if (nested) return { $json: json(nested, inner) };
    if (/^(?:event|data):/.test(text)) return { $all: place.events(text, inner) };
    // A session's id looks like base64 too. It has been seen in an address, so it is not decoded.
    const bytes = enveloped && !redaction.hasSeen(text) && bodies.fromBase64(text);
    return bytes && messageIn(bytes) ? { $base64: binary(bytes, inner) } : redaction.string(text, place);
  }

  /** @param {Observe.Json} value @param {Observe.Place} place @returns {Observe.Piece} */
  function json(value, place) {
    const { redaction, depth } = place;
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "number") return redaction.number(value, place);
    if (depth > MAX_DEPTH) return "text";
    if (typeof value === "string") return string(value, place);
    if (Array.isArray(value)) return value.map((item) => json(item, { ...place, depth: depth + 1 }));

    // A patch has a path, and the value for the last key of that path.
    const isPointed = PATCH_OPERATIONS.includes(value.op) && /^\//.test(value.path);
    const [pathKey, valueKey] = isPointed ? ["path", "value"] : ["p", "v"];
    const isChange = (isPointed || "v" in value || "o" in value) && typeof value[pathKey] === "string";
    const path = isChange ? String(value[pathKey]) : null;
    const entries = Object.entries(value).map(([name, item]) => {
      if (path && name === pathKey) return [name, redaction.path(path)];
      const named = path && name === valueKey ? (path.split("/").findLast((part) => /\D/.test(part)) ?? name) : name;
      // A sparse array's keys are field numbers, so its values count as being under the array's own key.
      const key = /^\d+$/.test(named) ? place.key : named || "unnamed";
      const failing = place.failing || ERROR_KEY.test(key);
      return [redaction.name(name), json(item, { ...place, key, failing, enveloped: false, depth: depth + 1 })];
    });
    return Object.fromEntries(entries);
  }

  exports.structure = {
    binary,
    documentIn,
    messageIn,

    /** @param {string} text @param {Observe.Place} place @returns {Observe.Piece} */
    text(text, place) {
      const nested = documentIn(text);
      return nested ? { $json: json(nested, place) } : place.redaction.string(text, place);
    },

    /** @param {string} text @param {Observe.Place} place @returns {Observe.Piece} */
    form(text, place) {
      const fields = [...new URLSearchParams(text)].map(([key, value]) => {
        const inner = { ...place, key: key || "unnamed" };
        if (/^req\d{1,3}___data__$/.test(key)) return [key, string(value, { ...place, enveloped: true })];
        const envelopes = /req$/.test(key) && documentIn(value);
        const piece = envelopes ? { $json: json(envelopes, { ...place, enveloped: true }) } : string(value, inner);
        return [place.redaction.name(key), piece];
      });
      return { $form: fields };
    },
  };
});
