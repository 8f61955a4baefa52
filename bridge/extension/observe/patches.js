// Operations on a JSON document, by which several sites build a message piece by piece.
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

  /** @param {Observe.Json} parent @param {string} key A negative index counts from a list's end. */
  const keyIn = (parent, key) => (Array.isArray(parent) && /^-\d+$/.test(key) ? `${parent.length + Number(key)}` : key);

  exports.patches = {
    isObject,

    /** @param {string} pointer Without its first slash. */
    keysOf: (pointer) => pointer.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~")),

    /**
     * Throws if the operation cannot be applied.
     * @param {{document?: Observe.Json}} slot
     * @param {string[]} path
     * @param {unknown} operation
     * @param {Observe.Json} value
     */
    operate(slot, path, operation, value) {
      const steps = ["document", ...path];
      const last = steps.pop() ?? "";
      /** @type {Observe.Json} */
      let parent = slot;
      for (const step of steps) parent = Object.hasOwn(parent, keyIn(parent, step)) ? parent[keyIn(parent, step)] : null;
      const key = keyIn(parent, last);
      const inList = Array.isArray(parent) && /^\d+$/.test(key) && Number(key) <= parent.length;
      if (!inList && (!isObject(parent) || key === "__proto__")) throw new TypeError("no such place");
      const current = Object.hasOwn(parent, key) ? parent[key] : undefined;

      if (operation === "add" && inList) parent.splice(Number(key), 0, value);
      else if (operation === "add" || operation === "replace" || operation === "set") parent[key] = value;
      else if (operation === "append") parent[key] = appended(current, value);
      else if (operation === "truncate") parent[key] = truncated(current, value);
      else if (operation === "remove" && inList) parent.splice(Number(key), 1);
      else if (operation === "remove") delete parent[key];
      else throw new TypeError("unknown operation");
    },
  };
});
