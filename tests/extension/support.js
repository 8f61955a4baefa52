import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

export const EXTENSION = new URL("../../bridge/extension/", import.meta.url);

/** Runs a content script, which is no module, and returns one of the names that it declares. */
export function fromContentScript(file, name) {
  return runInThisContext(
    `(() => { ${readFileSync(new URL(`content/${file}`, EXTENSION), "utf8")}; return ${name}; })()`,
  );
}

export function memoryStore() {
  const values = new Map();
  return {
    full: false,
    get: async (key) => structuredClone(values.get(key)),
    async put(key, value) {
      if (this.full) throw new DOMException("full", "QuotaExceededError");
      values.set(key, structuredClone(value));
    },
    remove: async (key) => values.delete(key),
    list: async (prefix) =>
      [...values.keys()]
        .filter((key) => key.startsWith(prefix))
        .sort()
        .map((key) => structuredClone(values.get(key))),
  };
}
