import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { matchPattern, sites } from "../../bridge/extension/common/sites.js";
import { EXTENSION } from "./support.js";

const manifest = JSON.parse(readFileSync(new URL("manifest.json", EXTENSION)));

test("the extension asks for its sites and nothing broader", () => {
  const patterns = new Set(Object.values(sites).map(matchPattern));
  assert.deepEqual(new Set(manifest.host_permissions), patterns);
  assert.deepEqual(new Set(manifest.content_scripts.flatMap(({ matches }) => matches)), patterns);
  assert.deepEqual(manifest.permissions, ["alarms", "notifications", "storage", "unlimitedStorage"]);
});

test("no page can read the extension's files or send it messages, and the source holds no token", () => {
  assert.equal(manifest.web_accessible_resources, undefined);
  assert.equal(manifest.externally_connectable, undefined);
  assert.equal(existsSync(new URL("pairing.json", EXTENSION)), false);
});

test("every content script and every site's controls are loaded", () => {
  const inFolder = (folder) => readdirSync(new URL(folder, EXTENSION));
  const files = [
    ...inFolder("content").map((file) => `content/${file}`),
    ...inFolder("sites").map((site) => `sites/${site}/controls.js`),
  ];
  assert.deepEqual(manifest.content_scripts.find(({ world }) => !world).js.toSorted(), files.toSorted());
});
