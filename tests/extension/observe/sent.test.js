import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./page.js";

const TYPED = "[baa:0a1b2c3d] a_b *c* \\d\n  two  spaces\n- item\n```sh\nx < y & z\n```\n你好 🙂";

async function verdicts(typed, ...requests) {
  const page = openPage("claude");
  page.window.document.dispatchEvent(new CustomEvent("conductor:sending", { detail: typed }));
  for (const prompt of requests) {
    await page.fetch("/api/organizations/o/chat_conversations/k/completion", { body: JSON.stringify({ prompt }) });
  }
  assert.ok(!JSON.stringify(page.events).includes("spaces"), "only the verdict leaves the page");
  return page.of("turn").map(({ verdict }) => verdict);
}

for (const [name, sent, verdict] of [
  ["the same text", TYPED, "exact"],
  ["other line ends", `${TYPED.replaceAll("\n", "\r\n")}\n`, "exact"],
  ["the person's words around it", `First.\n${TYPED}\n\nMy task`, "exact"],
  ["a zero-width space before a list marker", TYPED.replace("- item", "\u200b- item"), "padded"],
  ["escaped punctuation", TYPED.replace(/[_*\\[\]`]/g, "\\$&"), "escaped"],
  ["one escaped underscore", TYPED.replace("_", "\\_"), "escaped"],
  ["a space as an entity", TYPED.replace("\n ", "\n&#x20;"), "escaped"],
  ["a backslash before each line break", TYPED.replaceAll("\n", "\\\n"), "escaped"],
  ["HTML entities", TYPED.replace("&", "&amp;").replace("<", "&lt;"), "escaped"],
  ["only its start", TYPED.slice(0, 40), "cut"],
  ["half of its last character", TYPED.slice(0, -1), "cut"],
  ["an escaped start", TYPED.replaceAll("_", "\\_").slice(0, 45), "cut"],
  ["no indentation", TYPED.replace("\n  ", "\n"), "altered"],
  ["doubled line breaks", TYPED.replaceAll("\n", "\n\n"), "altered"],
  ["no-break spaces", TYPED.replace("two  ", "two \u00a0"), "altered"],
  ["a lost backslash", TYPED.replace("\\", ""), "altered"],
  ["a lost middle", TYPED.replace("two  spaces", ""), "altered"],
]) {
  test(`a request with ${name} is ${verdict}`, async () => assert.deepEqual(await verdicts(TYPED, sent), [verdict]));
}

test("a cut request says how much it took, and escapes do not count", async () => {
  const typed = "some_name = other_name\n".repeat(100);
  const taken = async (prompt) => {
    const page = openPage("claude");
    page.window.document.dispatchEvent(new CustomEvent("conductor:sending", { detail: typed }));
    await page.fetch("/api/organizations/o/chat_conversations/k/completion", { body: JSON.stringify({ prompt }) });
    return page.of("turn")[0].taken_characters;
  };
  assert.equal(await taken(typed.slice(0, 1000)), 1000);
  // 40 lines, and the first word of the next.
  assert.equal(await taken(typed.replaceAll("_", "\\_").slice(0, 40 * 25 + 15)), 40 * 23 + 12);
  assert.equal(await taken(typed), undefined);
});

test("a verdict is for one turn, and a turn that Conductor did not type has none", async () => {
  assert.deepEqual(await verdicts(TYPED, TYPED, "The person's own"), ["exact", undefined]);
  assert.deepEqual(await verdicts("", TYPED), [undefined]);
});
