// ChatGPT's delta encoding, version 1: operations on numbered JSON documents, one for each message.
"use strict";
conductorScript(({ values }, exports) => {
  const { MAX_SIZE } = values;

  /** @param {Observe.Json} value */
  const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

  /** @param {Observe.Json} current @param {Observe.Json} value */
  function appended(current, value) {
    if (current === undefined || current === null) return value;
    if (typeof current === "string" && typeof value === "string" && current.length < MAX_SIZE) return current + value;
    if (Array.isArray(current)) return current.concat(value);
    if (isObject(current) && isObject(value)) return { ...current, ...value };
    throw new TypeError("cannot append");
  }

  /** @param {Observe.Json} current @param {Observe.Json} length */
  function truncated(current, length) {
    const sliceable = typeof current === "string" || Array.isArray(current);
    if (!sliceable || !Number.isInteger(length) || length < 0) throw new TypeError("cannot truncate");
    return current.slice(0, length);
  }

  /**
   * @param {{document?: Observe.Json}} slot
   * @param {string} pointer
   * @param {unknown} operation
   * @param {Observe.Json} value
   */
  function operate(slot, pointer, operation, value) {
    if (operation === "patch") {
      if (!Array.isArray(value)) throw new TypeError("a patch is a list");
      for (const step of value) operate(slot, pointer + (step.p ?? ""), step.o, step.v);
      return;
    }
    // Citations and widgets are built deep in the metadata. No answer depends on them, so their deltas are skipped.
    if (/^\/message\/metadata\/(?!finish_details\/)[^/]*\//.test(pointer)) return;
    if (pointer !== "" && !pointer.startsWith("/")) throw new SyntaxError("not a pointer");

    const keys = `document${pointer}`.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const key = keys.pop() ?? "";
    /** @type {Observe.Json} */
    let parent = slot;
    for (const step of keys) parent = Object.hasOwn(parent, step) ? parent[step] : undefined;
    const inList = Array.isArray(parent) && /^\d+$/.test(key) && Number(key) <= parent.length;
    if (!inList && (!isObject(parent) || key === "__proto__")) throw new TypeError("no such place");
    const current = Object.hasOwn(parent, key) ? parent[key] : undefined;

    if (operation === "add" || operation === "replace") parent[key] = value;
    else if (operation === "append") parent[key] = appended(current, value);
    else if (operation === "truncate") parent[key] = truncated(current, value);
    else if (operation === "remove" && inList) parent.splice(Number(key), 1);
    else if (operation === "remove") delete parent[key];
    else throw new TypeError("unknown operation");
  }

  exports.chatgptDelta = {
    decoder() {
      /** @type {Map<unknown, {document?: Observe.Json}>} */
      const slots = new Map();
      const start = { c: 0, p: "", o: "add" };
      let last = start;
      let restarted = false;

      return {
        restart: () => (restarted = true),

        /** @param {Observe.Json} frame @returns The document that it changed. Throws if it cannot be applied. */
        apply(frame) {
          // A new connection either replays, and so opens with a whole message, or carries on where the last left off.
          if (restarted && frame.v?.message) last = start;
          restarted = false;
          last = { c: frame.c ?? last.c, p: frame.p ?? last.p, o: frame.o ?? last.o };
          const slot = slots.get(last.c) ?? {};
          operate(slot, last.p, last.o, frame.v);
          if (!isObject(slot.document)) throw new TypeError("not a document");
          slots.set(last.c, slot);
          return slot.document;
        },
      };
    },
  };
});
