import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { EXTENSION, read } from "./support.js";

const lines = readdirSync(EXTENSION, { recursive: true })
  .filter((file) => file.endsWith(".js"))
  .flatMap((file) => read(file).split("\n"))
  .map((line) => line.replace(/(^|\s)(\/\/|\/?\*\*? ).*/, "").trim());

test("the extension logs nothing but the type of a message and of its error", () => {
  const logging = lines.filter((line) => /\bconsole\s*(\.\w+|\[)|[=(,]\s*console\b/.test(line));
  const allowed = 'console.error(`Conductor could not handle "${message.type}": ${error.name}`);';
  assert.deepEqual(new Set(logging), new Set([allowed]));
});

for (const [what, pattern] of Object.entries({
  "takes a screenshot": /capture(Visible)?Tab|getDisplayMedia|(tab|desktop)Capture|drawWindow|toDataURL|toBlob/,
  "dumps a page": /pageCapture|outerHTML|getHTML|XMLSerializer|chrome\.debugger/,
  "reads the clipboard or cookies": /clipboard\.read|document\.cookie|cookieStore|chrome\.cookies/,
  "reports to anyone": /sendBeacon|setUninstallURL/,
})) {
  test(`the extension never ${what}`, () => {
    assert.deepEqual(
      lines.filter((line) => pattern.test(line)),
      [],
    );
  });
}

test("the extension has no permission that would let it", () => {
  const { permissions, optional_permissions = [], optional_host_permissions } = JSON.parse(read("manifest.json"));
  const wide = /capture|debugger|activeTab|clipboardRead|cookies|<all_urls>/i;
  assert.doesNotMatch([...permissions, ...optional_permissions, ...optional_host_permissions].join(), wide);
});
