import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { EXTENSION, manifest, read, scriptsFor, sites } from "./support.js";

test("the manifest names no host itself, and asks for nothing broader", () => {
  assert.deepEqual([manifest.host_permissions, manifest.content_scripts], [undefined, undefined]);
  const permissions = ["alarms", "notifications", "scripting", "storage", "tabs", "unlimitedStorage"];
  assert.deepEqual(manifest.permissions, permissions);
});

test("no page can read the extension's files or send it messages, and the source holds no token", () => {
  assert.equal(manifest.web_accessible_resources, undefined);
  assert.equal(manifest.externally_connectable, undefined);
  assert.equal(existsSync(new URL("pairing.json", EXTENSION)), false);
});

const scriptsIn = (folder) =>
  readdirSync(new URL(folder, EXTENSION), { recursive: true })
    .filter((file) => file.endsWith(".js"))
    .map((file) => `${folder}/${file}`);

/** What a file needs and offers. It may name `conductorScript` only at its top level, while that still exists. */
function declaredBy(file) {
  const source = read(file);
  if (!file.endsWith("/scripts.js")) assert.equal(source.match(/\bconductorScript\b/g)?.length, 1, file);
  const header = /^conductorScript\(\s*\(\s*(?:\{([\w\s,:]*)\}(?:,\s*exports)?,?\s*)?\) => \{$/m.exec(source);
  assert.ok(header, `${file} does not list its needs as conductorScript(({ a, b }, exports) => {`);
  return {
    needs: header[1]?.replace(/:\s*\w+/g, "").match(/\w+/g) ?? [],
    offers: [...source.matchAll(/\bexports\.(\w+) =/g)].map(([, name]) => name),
  };
}

function assertNeedsComeFirst(files) {
  const offered = new Set();
  for (const file of files) {
    const { needs, offers } = declaredBy(file);
    for (const name of needs) assert.ok(offered.has(name), `${file} needs ${name}, which no file before it offers`);
    for (const name of offers) {
      assert.ok(!offered.has(name), `${file} offers ${name}, as a file before it does`);
      offered.add(name);
    }
  }
}

test("every content script is loaded, after those that it needs", () => {
  const files = scriptsFor("claude", "ISOLATED");
  assert.deepEqual(files.toSorted(), scriptsIn("content").toSorted());
  assertNeedsComeFirst(files);
});

for (const platform of Object.keys(sites)) {
  test(`every observer is loaded on ${platform}, after those that it needs and before their global goes`, () => {
    const files = scriptsFor(platform, "MAIN");
    const own = scriptsIn(`sites/${platform}`);
    assert.deepEqual(files.toSorted(), [...scriptsIn("observe"), ...own].toSorted());
    assert.equal(files.pop(), "observe/hide.js");
    assertNeedsComeFirst(files);
  });
}

test("a file that is listed before one that it needs is noticed", () => {
  const [first, ...rest] = scriptsFor("claude", "ISOLATED");
  assert.throws(() => assertNeedsComeFirst([first, "content/tab.js", ...rest]), /content\/tab\.js needs site/);
});
