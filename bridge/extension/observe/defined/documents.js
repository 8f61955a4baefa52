// Applies a stream's patches, as its definition spells them, so that its rules can look at the document so far.
"use strict";
conductorScript(({ patches, picks }, exports) => {
  const { at, matches, pick } = picks;

  /** @param {Observe.Json} path A list of keys, or a pointer with or without its first slash. @returns {string[]} */
  function keysOf(path) {
    if (Array.isArray(path)) return path.map(String);
    const pointer = path.replace(/^\//, "");
    return pointer ? patches.keysOf(pointer) : [];
  }

  /** @param {Defined.Patches} spelling */
  function patcher(spelling) {
    const start = { path: "", op: "set" };
    let last = start;

    /** @param {{document?: Observe.Json}} slot @param {string[]} under @param {Observe.Json} patch */
    return function apply(slot, under, patch) {
      const before = spelling.repeats ? last : { path: "", op: undefined };
      last = { path: patch[spelling.path ?? "path"] ?? before.path, op: patch[spelling.op ?? "op"] ?? before.op };
      const path = [...under, ...keysOf(last.path)];
      const [operation, value] = [last.op.toLowerCase(), patch[spelling.value ?? "value"]];
      if (value === undefined && operation !== "remove") throw new TypeError("a patch needs a value");
      if (operation !== "batch" && operation !== "patch") return patches.operate(slot, path, operation, value);
      const inner = patcher(spelling);
      for (const step of value) inner(slot, path, step);
    };
  }

  /**
   * @param {Defined.Patches} spelling
   * @returns {(frame: Defined.Frame) => Defined.Frame} Throws when a patch cannot be applied.
   */
  exports.documents = (spelling) => {
    /** @type {Map<string | null, {document?: Observe.Json}>} */
    const slots = new Map();
    const apply = patcher(spelling);
    return (frame) => {
      if (frame.is_text || frame.event === "body" || !matches(frame, spelling.when)) return frame;
      const key = pick(frame, spelling.document);
      const slot = slots.get(key) ?? {};
      slots.set(key, slot);
      for (const patch of spelling.each ? at(frame, spelling.each) : [frame.data]) apply(slot, [], patch);
      return { ...frame, document: slot.document };
    };
  };
});
