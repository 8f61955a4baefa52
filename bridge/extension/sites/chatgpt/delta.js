// ChatGPT's delta encoding, version 1: operations on numbered JSON documents, one for each message.
"use strict";
conductorScript(({ patches }, exports) => {
  const { isObject } = patches;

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
    const path = pointer ? patches.keysOf(pointer.slice(1)) : [];
    // Here `add` overwrites an item of a list.
    patches.operate(slot, path, operation === "add" ? "replace" : operation, value);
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
