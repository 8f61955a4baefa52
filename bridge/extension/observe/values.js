// Loaded first: the namespace, and helpers for values that come from the wire.
(() => {
  "use strict";

  /** The most that is held of one frame or document, in bytes or characters: 16 times the longest message. */
  const MAX_SIZE = 64 * 1024 * 1024;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  globalThis.ConductorObserver = /** @type {Observe.Json} */ ({ routes: [], sockets: [], installers: [] });

  ConductorObserver.values = {
    MAX_SIZE,

    parseJson(text) {
      try {
        return typeof text === "string" ? JSON.parse(text) : undefined;
      } catch {
        return undefined;
      }
    },

    list: (value) => (Array.isArray(value) ? value : []),

    name: (value) => (typeof value === "string" && value !== "" ? value : null),

    utf8: (bytes) => decoder.decode(bytes),

    // A tab stays open for days, so every map that outlives a request is filled through this, which drops the oldest.
    remember(map, key, value, limit) {
      map.delete(key);
      map.set(key, value);
      for (const oldest of map.keys()) {
        if (map.size <= limit) break;
        map.delete(oldest);
      }
      return value;
    },

    // Root first. A loop of parents ends the walk.
    ancestry(leaf, parentOf) {
      const nodes = new Set();
      for (let node = leaf; node && !nodes.has(node); node = parentOf(node)) nodes.add(node);
      return [...nodes].reverse();
    },

    lines(onLine) {
      let pending = "";
      return {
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
})();
