import { existsSync, readdirSync, readFileSync } from "node:fs";
import { compileFunction } from "node:vm";

export const EXTENSION = new URL("../../bridge/extension/", import.meta.url);

export const read = (file) => readFileSync(new URL(file, EXTENSION), "utf8");
export const manifest = JSON.parse(read("manifest.json"));

const exists = (file) => existsSync(new URL(file, EXTENSION));
const shared = JSON.parse(read("scripts.json"));

/** Each folder's definition, by platform. */
export const definitions = Object.fromEntries(
  readdirSync(new URL("sites", EXTENSION))
    .filter((folder) => exists(`sites/${folder}/site.json`))
    .map((folder) => [folder, JSON.parse(read(`sites/${folder}/site.json`))]),
);
export const { siteFrom } = contentScript("definitions.js");
export const sites = Object.fromEntries(Object.entries(definitions).map(([name, one]) => [name, siteFrom(one)]));

/** The files that are loaded into one world of a site's pages, in order. */
export function scriptsFor(platform, world) {
  if (world === "ISOLATED") return [...shared.isolated];
  const own = exists(`sites/${platform}/scripts.json`) ? JSON.parse(read(`sites/${platform}/scripts.json`)) : [];
  return [...shared.main, ...own.map((file) => `sites/${platform}/${file}`), ...shared.last];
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
