import assert from "node:assert/strict";
import { test } from "node:test";
import { loadingOf, openPage } from "./page.js";
import { MARKER, TEXT, kimi, split } from "./wire.js";

const { SERVICE, append, frame, frames, message, opening, set, status } = kimi;
const COMPLETED = status("COMPLETED");
const END = Buffer.concat([frame({ done: {} }), frame({}, 2)]);
const failure = (code) => frame({ error: { code } }, 2);

async function play(...parts) {
  const page = openPage("kimi");
  await (await kimi.ask(page, "hi")).end("close", split(Buffer.concat(parts), [3]));
  return page;
}

test("the text blocks are joined in order, without thinking, tools or the prompt, in a chat that the stream names", async () => {
  const [chat, system, user, assistant] = opening();
  const thought = { op: "set", mask: "block.think", block: { id: "1", think: { content: "Hm" } } };
  const tool = { op: "set", mask: "block.tool", block: { id: "3", tool: { text: { content: "Found" } } } };
  const page = await play(
    frames({ heartbeat: {} }, chat, system, user, set("The prompt"), status("COMPLETED", "u1"), assistant, thought),
    frames(set("On", "2"), tool, set("Tw", "4"), append("e", "2"), append("o [^1^]", "4"), COMPLETED),
    END,
  );
  assert.deepEqual([page.outcomes(), page.of("final")[0].conversation_id], [["One\n\nTwo [^1^]"], "k1"]);
});

for (const [what, rest, reason] of [
  ["done and a trailer with no status", [END], "cut"],
  ["the prompt's status", [frames(status("COMPLETED", "u1")), END], "cut"],
  ["a status that is still pending", [frames(status("PENDING")), END], "cut"],
  ["a cancelled message", [frames(status("CANCELLED"), COMPLETED)], "stopped"],
  ["a truncated message", [frames(status("TRUNCATED")), END], "max_tokens"],
  ["a failed message", [frames(status("ERROR")), END], "error"],
  ["an error in the trailer", [failure("internal")], "error"],
  ["a second answer", [frames(message("a2", "assistant", "GENERATING"), status("COMPLETED", "a2"))], "ambiguous"],
  ["text for a block that never opened", [frames(append("More", "7"), COMPLETED)], "unreadable"],
  ["an operation that is not known", [frames({ ...set("More"), op: "splice" }, COMPLETED)], "unreadable"],
]) {
  test(`${what} ends the turn with no answer`, async () => {
    const page = await play(frames(...opening(), set(TEXT)), ...rest);
    assert.deepEqual([page.outcomes(), page.of("ended")[0].rejected], [[`(${reason})`], undefined]);
  });
}

test("an assistant's message that is complete from the start is no answer", async () => {
  const earlier = message("a0", "assistant", "COMPLETED");
  earlier.message.blocks = [set(TEXT).block];
  assert.deepEqual((await play(frames(opening()[0], earlier), END)).outcomes(), ["(cut)"]);
});

for (const [code, reason] of [
  ["resource_exhausted", "usage_limit"],
  ["unauthenticated", "login"],
  ["invalid_argument", "error"],
]) {
  test(`${code} under HTTP 200 rejects the turn for ${reason}, also after a heartbeat`, async () => {
    const page = await play(frame({ heartbeat: {} }), failure(code));
    assert.deepEqual([page.outcomes(), page.of("ended")[0].rejected, page.of("accepted")], [[`(${reason})`], true, []]);
  });
}

for (const [what, body, outcome] of [
  ["this chat", '{"chat_id":"k1"}', "(stopped)"],
  ["a chat that it does not name in a known way", frame({ id: "k1" }), "(stopped)"],
  ["another chat", '{"chat_id":"k2"}', TEXT],
]) {
  test(`CancelChat for ${what}, before the message completes, gives ${outcome.slice(0, 9)}`, async () => {
    const page = openPage("kimi");
    const stream = await kimi.ask(page, "hi");
    await stream.write(frames(...opening(), set(TEXT)));
    await page.fetch(`${SERVICE}/CancelChat`, { body });
    await stream.end("abort", frames(COMPLETED), END);
    assert.deepEqual(page.outcomes(), [outcome]);
  });
}

test("only Chat and RegenerateMessage are turns, and a prompt that replaces another is an edit", async () => {
  const page = openPage("kimi");
  for (const [text, ids] of [
    ["One", {}],
    ["Two", { chat_id: "k1", parent_id: "a1" }],
    ["Three", { chat_id: "k1", parent_id: "a1" }],
    ["Four", { chat_id: "k1", parent_id: "" }],
  ]) {
    await (await kimi.ask(page, text, ids)).end("close", frames(...opening()));
  }
  for (const method of ["ChatSuggestions", "ResumeChat", "ContinueChat", "RegenerateMessage"]) {
    const stream = await page.fetch(`${SERVICE}/${method}`, { body: frame({ chat_id: "k1" }) });
    await stream.end("close", frames(...opening(), set(method), COMPLETED));
  }
  assert.deepEqual(
    page.of("turn").map(({ kind }) => kind),
    ["send", "send", "edit", "edit", "regenerate"],
  );
  assert.deepEqual(
    page.of("final").map(({ raw_text }) => raw_text),
    ["RegenerateMessage"],
  );
});

for (const [what, asked, given, complete] of [
  ["all of a chat", {}, {}, true],
  ["its first page", {}, { nextPageToken: "t1" }, false],
  ["its last page", { pageToken: "t1" }, {}, false],
]) {
  test(`history with ${what} shows markers, oldest first, and gives no answer`, async () => {
    const page = openPage("kimi");
    const stored = (id, role, text) => ({ ...message(id, role, "COMPLETED").message, blocks: [set(text).block] });
    const later = "[baa:89abcdef]";
    const messages = [stored("u2", "user", later), stored("a1", "assistant", TEXT), stored("u1", "user", MARKER)];
    const request = { method: "POST", body: JSON.stringify({ chatId: "k1", ...asked }) };
    await page.load(`${SERVICE}/ListMessages`, JSON.stringify({ messages, ...given }), request);
    const turns = [MARKER, later].map((marker) => ({ markers: [marker], answer: null }));
    assert.deepEqual(page.events, [...loadingOf("k1"), { event: "history", conversation_id: "k1", complete, turns }]);
  });
}

test("of the account, only its id leaves the page, and a report does not hold even that", async () => {
  const page = openPage("kimi");
  const user = JSON.stringify({ user: { id: "u7", phone: "SECRET" } });
  await page.load("/apiv2/kimi.gateway.account.v1.UserService/GetCurrentUser", user, { method: "POST" });
  assert.deepEqual(page.events, [{ event: "account", account_id: "u7" }]);
  assert.deepEqual(JSON.parse(await page.report()).traffic, []);
});
