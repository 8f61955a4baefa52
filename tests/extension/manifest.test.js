import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { matchPattern, sites } from "../../bridge/extension/common/sites.js";
import { EXTENSION, manifest, read, scriptsFor } from "./support.js";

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

const scriptsIn = (folder) =>
  readdirSync(new URL(folder, EXTENSION), { recursive: true })
    .filter((file) => file.endsWith(".js"))
    .map((file) => `${folder}/${file}`);
const isControls = (file) => file.endsWith("/controls.js");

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

for (const { platform, origin } of Object.values(sites)) {
  test(`every content script is loaded on ${platform}, after those that it needs`, () => {
    const files = scriptsFor(origin, "ISOLATED");
    assert.deepEqual(files.toSorted(), [...scriptsIn("content"), ...scriptsIn("sites").filter(isControls)].toSorted());
    assertNeedsComeFirst(files);
    assert.ok(files.findLastIndex(isControls) < files.indexOf("content/page.js"), "page.js picks its site as it loads");
  });

  test(`every observer is loaded on ${platform}, after those that it needs and before their global goes`, () => {
    const files = scriptsFor(origin, "MAIN");
    const own = scriptsIn(`sites/${platform}`).filter((file) => !isControls(file));
    assert.deepEqual(files.toSorted(), [...scriptsIn("observe"), ...own].toSorted());
    assert.equal(files.pop(), "observe/hide.js");
    assertNeedsComeFirst(files);
  });
}

test("a file that is listed before one that it needs is noticed", () => {
  const [first, ...rest] = scriptsFor(sites.claude.origin, "ISOLATED");
  assert.throws(() => assertNeedsComeFirst([first, "content/tab.js", ...rest]), /content\/tab\.js needs site/);
});
