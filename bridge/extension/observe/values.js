// Helpers for values that are read from a site's traffic, and may have any shape.
"use strict";
conductorScript(({}, exports) => {
  /** The most that is held of one frame or document, in bytes or characters: 16 times the longest message. */
  const MAX_SIZE = 64 * 1024 * 1024;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  exports.values = {
    MAX_SIZE,

    /** @param {unknown} text @returns {Observe.Json} Undefined unless it is JSON. */
    parseJson(text) {
      try {
        return typeof text === "string" ? JSON.parse(text) : undefined;
      } catch {
        return undefined;
      }
    },

    /** @type {(value: Observe.Json) => Observe.Json[]} */
    list: (value) => (Array.isArray(value) ? value : []),

    /** @param {unknown} value */
    name: (value) => (typeof value === "string" && value !== "" ? value : null),

    /** @param {Observe.Bytes} bytes */
    utf8: (bytes) => decoder.decode(bytes),

    /**
     * Sets a key, and drops the oldest beyond `limit`. A tab stays open for days, so every lasting map needs this.
     * @type {<K, V>(map: Map<K, V>, key: K, value: V, limit: number) => V}
     */
    remember(map, key, value, limit) {
      map.delete(key);
      map.set(key, value);
      for (const oldest of map.keys()) {
        if (map.size <= limit) break;
        map.delete(oldest);
      }
      return value;
    },

    /**
     * The path from the root to `leaf`. A loop of parents ends the walk.
     * @type {<T>(leaf: T | undefined, parentOf: (node: T) => T | undefined) => T[]}
     */
    ancestry(leaf, parentOf) {
      const nodes = new Set();
      for (let node = leaf; node && !nodes.has(node); node = parentOf(node)) nodes.add(node);
      return [...nodes].reverse();
    },

    /** @param {(line: string) => void} onLine */
    lines(onLine) {
      let pending = "";
      return {
        /** @param {string} chunk */
        push(chunk) {
          const pieces = chunk.split("\n");
          const last = pieces.pop();
          for (const piece of pieces) {
            const line = pending + piece;
            pending = "";
            onLine(line.trimEnd());
          }
          pending += last;
          if (pending.length > MAX_SIZE) throw new RangeError("line too long");
        },
        rest: () => pending.trimEnd(),
      };
    },
  };
});
