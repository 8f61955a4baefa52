import assert from "node:assert/strict";
import { test } from "node:test";
import { siteFrom, sites } from "./support.js";
import { contentScript } from "./support.js";

const { ChatTracker } = contentScript("tracker.js");
const send = (conversation_id = null) => ({ event: "turn", turn_id: "t", kind: "send", conversation_id, markers: [] });
const accepted = (conversation_id) => ({ event: "accepted", turn_id: "t", conversation_id });
const final = (conversation_id) => ({ event: "final", turn_id: "t", conversation_id });
const rejected = (conversation_id) => ({ event: "ended", turn_id: "t", conversation_id, rejected: true });
const EMPTIED = Symbol("the page shows no messages");

for (const [name, steps, id, keepsKey] of [
  ["gets its id from the stream, then the address", [send(), accepted("a"), "/c/a"], "a", true],
  ["gets its id from the address, then the stream", [send(), "/c/a", accepted("a")], "a", true],
  ["names itself in its first request", [send("a"), accepted("a"), "/c/a"], "a", true],
  ["has its first request refused", [send("a"), rejected("a"), EMPTIED], null, true],
  ["is temporary, and never shows its id", [send(), accepted("a"), final("a")], "a", true],
  ["is left for an old chat", ["/c/old"], "old", false],
  ["is left for an old chat before its id is known", [send(), "/c/old", accepted("a")], "old", false],
  ["is left for another new chat", [send(), accepted("a"), "/c/a", "/"], null, false],
  ["is left for another kind of new chat", ["/g/g-helper"], null, false],
  ["is temporary, and is emptied", [send(), final("a"), EMPTIED], null, false],
  ["is temporary, and a turn names another", [send(), final("a"), send("b"), accepted("b")], "b", false],
  ["is temporary, and another is begun", [send(), final("a"), { ...send(), turn_id: "u" }], null, false],
]) {
  test(`a new chat that ${name} ${keepsKey ? "keeps" : "gives up"} its key`, () => {
    const tracker = new ChatTracker(sites.chatgpt, "/");
    const key = tracker.chat.page_key;
    let path = "/";
    for (const step of steps) {
      if (typeof step === "string") path = step;
      else if (step !== EMPTIED) tracker.take(step);
      tracker.follow(path, { sending: false, empty: step === EMPTIED });
    }
    assert.deepEqual([tracker.chat.conversation_id, tracker.chat.page_key === key], [id, keepsKey]);
  });
}

test("an answer belongs to its turn's chat after the tab has moved on", () => {
  const tracker = new ChatTracker(sites.chatgpt, "/c/a");
  const asked = tracker.take(send("a"));
  tracker.follow("/c/b", {});
  assert.equal(tracker.answering, false);
  assert.equal(tracker.take(final("a")), asked);
});

test("another chat's answer does not carry this tab's key", () => {
  const chat = new ChatTracker(sites.chatgpt, "/").take({ ...final("other"), turn_id: null });
  assert.deepEqual(chat, { platform: "chatgpt", conversation_id: "other", page_key: null });
});

test("an answer belongs to the chat that its stream names, not to the one in the address", () => {
  const tracker = new ChatTracker(sites.chatgpt, "/c/a");
  tracker.take(send());
  assert.deepEqual(tracker.take(final("b")), { platform: "chatgpt", conversation_id: "b", page_key: null });
  assert.equal(tracker.chat.conversation_id, "a");
});

test("a tab that stays open keeps only its latest turns", () => {
  const tracker = new ChatTracker(sites.chatgpt, "/c/a");
  for (let n = 0; n < 1000; n++) tracker.take({ ...send("a"), turn_id: `t${n}` });
  assert.deepEqual([tracker.turns.size, tracker.turns.has("t999")], [256, true]);
});

const ID = "6a45ec87-1eec";
const MOVE = Symbol("the person clicks something");
const loaded = (id) => ({ loaded: id });

for (const [name, steps, id, keepsKey] of [
  ...["/c/local-chatgpt%3A11-22", "/c/WEB:11-22", "/c/draft-11-22", "/g/g-p-1/c/draft-1", "/x"].flatMap((odd) => [
    [`is at ${odd} before its request`, [odd, send(), accepted(ID), `/c/${ID}`], ID, true],
    [`is at ${odd} after its request`, [send(), odd, accepted(ID), `/c/${ID}`], ID, true],
    [`is at ${odd} until after its answer`, [send(), accepted(ID), odd, MOVE, final(ID), send(ID), `/c/${ID}`], ID, true],
    [`is left at ${odd} for an old chat`, [send(), odd, accepted(ID), MOVE, "/c/old"], "old", false],
    [`is refused at ${odd}, and goes back`, [odd, send(), rejected(null), "/", EMPTIED], null, true],
    [`is left at ${odd} for a new chat`, [send(), odd, accepted(ID), "/"], null, false],
  ]),
  ["ends at an unknown address with its id", [send(), accepted(ID), MOVE, `/thread/${ID}`, EMPTIED], ID, true],
  ["ends at an unknown address without its id", [send(), final(ID), `/c/${ID}`, "/t/my-title"], ID, true],
  ["is left for an unknown address, and emptied", [send(), final(ID), MOVE, "/library", EMPTIED], null, false],
  ["is left for an old chat at an unknown address", [send(), final(ID), "/thread/old", loaded("old")], "old", false],
  ["is taken to an old chat with no click", [send(), "/c/old", accepted(ID), loaded("old")], "old", false],
  ["has had its address, and is taken to another", [send(), final(ID), `/c/${ID}`, "/c/old"], "old", false],
]) {
  test(`a new chat that ${name} ${keepsKey ? "keeps" : "gives up"} its key`, () => {
    const tracker = new ChatTracker(sites.chatgpt, "/");
    const key = tracker.chat.page_key;
    let [path, stayed, requested] = ["/", true, false];
    for (const step of steps) {
      if (typeof step === "string") path = step;
      else if (step === MOVE) stayed = false;
      else if (step.loaded) tracker.learn(step.loaded);
      else if (step !== EMPTIED) requested = Boolean(tracker.take(step));
      tracker.follow(path, { sending: !requested, empty: step === EMPTIED || !requested, stayed });
    }
    assert.deepEqual([tracker.chat.conversation_id, tracker.chat.page_key === key], [id, keepsKey]);
  });
}

const OPENS = Symbol("the person clicks beside the transcript");
const addresses = { chat: "/#/chat/{id}", chat_pattern: "^/#/chat/(\\w+)$" };
for (const [name, given, steps, id, keepsKey] of [
  ["is given an address before its request", addresses, ["/#/chat/a", send(), final()], "a", true],
  ["is given an address after its answer", addresses, [send(), final(), "/#/chat/a"], "a", true],
  ["is left for an old chat", addresses, [OPENS, "/#/chat/old"], "old", false],
  ["is left for an old chat before it has an address", addresses, [send(), OPENS, "/#/chat/old"], "old", false],
  ["is left for a new one", addresses, [send(), "/#/chat/a", final(), OPENS, "/#/"], null, false],
  ["has no address, and goes on", {}, [send(), EMPTIED, final(), OPENS, "/", send()], "page-", true],
  ["has no address, and is emptied", {}, [send(), final(), EMPTIED], null, false],
  ["has no address, and is left during an answer", {}, [send(), OPENS, EMPTIED], null, false],
]) {
  test(`where no traffic names a chat, one that ${name} ${keepsKey ? "keeps" : "gives up"} its key`, () => {
    const site = siteFrom({ origins: ["https://a.test"], addresses: { ...given, ids_in_traffic: false } });
    const tracker = new ChatTracker(site, "/");
    const key = tracker.chat.page_key;
    let [path, stayed] = ["/", true];
    for (const step of steps) {
      if (step === OPENS) stayed = false;
      else if (typeof step === "object") tracker.take(step);
      else tracker.follow((path = step === EMPTIED ? path : step), { sending: false, empty: step === EMPTIED, stayed });
    }
    const { conversation_id, page_key } = tracker.chat;
    assert.deepEqual([conversation_id, page_key === key], [id === "page-" ? id + key : id, keepsKey]);
  });
}
