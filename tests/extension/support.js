import { readFileSync } from "node:fs";
import { compileFunction } from "node:vm";

export const EXTENSION = new URL("../../bridge/extension/", import.meta.url);

export const read = (file) => readFileSync(new URL(file, EXTENSION), "utf8");
export const manifest = JSON.parse(read("manifest.json"));

/** The files that the manifest loads into one world of a site's pages, in order. */
export function scriptsFor(origin, world) {
  const entries = manifest.content_scripts.filter(
    (entry) => entry.matches.includes(`${origin}/*`) && (entry.world ?? "ISOLATED") === world,
  );
  if (entries.length !== 1) throw new Error("Chromium keeps the order of files only within one entry");
  return entries[0].js;
}

/** Runs one content script with stand-ins for what it needs, and returns what it offers. */
export function contentScript(file, needs = {}) {
  const offered = {};
  compileFunction(read(`content/${file}`), ["conductorScript"], { filename: file })((run) => run(needs, offered));
  return offered;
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
