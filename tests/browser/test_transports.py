"""What runs, and what never does, on every transport: the shipped extension between a stand-in and a real server."""

import threading
import time

import pytest

from tests.browser.harness import KINDS
from tests.browser.standins import SECRET, SITES, Reply
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]

TRANSPORTS = [(name, transport) for name in SITES for transport in SITES[name].transports if transport != "changed"]
# One for each way in which a site loads its history.
HISTORIES = [("chatgpt", "delta"), ("gemini", "webchannel"), ("claude", "timeline"), ("claude", "completion")]
# Longer than a browser lets an idle background script live.
SILENCE_SECONDS = 32


def on(cases):
    return pytest.mark.parametrize(("browser", "site", "transport"), cases, indirect=["browser", "site"])


def in_both_browsers(transports):
    return on([(kind, *case) for kind in KINDS for case in transports])


def in_alternate_browsers(transports):
    return on([(KINDS[number % 2], *case) for number, case in enumerate(transports)])


class Conversation:
    """A conversation that is bound in auto mode, with a file of its own that shows what has run."""

    def __init__(self, server, site):
        self.server, self.site = server, site
        self.id = site.add_conversation()
        binding = {"platform": site.platform, "conversation_id": self.id, "mode": "auto"}
        self._key = server.call("POST", "/bindings", binding)["conversation"]

    def block(self, word):
        """An instruction that adds a word to the file, and prints all of them."""
        return block(f"exec::echo {word} >> {self.id}; echo ran: $(cat {self.id}).")

    @property
    def ran(self):
        log = self.server.workspace / self.id
        return log.read_text().split() if log.exists() else []

    @property
    def relayed(self):
        """The `via` of each message that the server took. They come in order, so an earlier one cannot be missing."""
        entries = self.server.call("GET", f"/journal?event=message.received&conversation={self._key}")["items"]
        return [entry["facts"]["via"] for entry in reversed(entries)]

    @property
    def turns(self):
        return [turn.text for turn in self.site.turns if turn.conversation_id == self.id]

    def wait_for_messages(self, count):
        wait_until(lambda: len(self.relayed) >= count, what=f"{count} messages")


@pytest.fixture(scope="module")
def server(_start_shared_server):
    server = _start_shared_server()
    for platform in SITES:
        server.call("PUT", f"/sites/{platform}", {"send_gap_ms": 0})
    yield server
    server.kill()


@pytest.fixture
def conversation(server, browser, site, transport):
    site.set(transport=transport)
    browser.install(server.extension)
    return Conversation(server, site)


@in_both_browsers(TRANSPORTS)
def test_only_the_answer_runs_and_each_result_arrives_once(browser, site, conversation):
    answer = f"Voilà 🙂\n\n{conversation.block('answer')}\n\nI will wait."
    site.script(Reply(answer, thinking=conversation.block("thinking"), preamble=conversation.block("preamble")), answer)
    chat = browser.open_chat(site, conversation.id)

    chat.say(conversation.block("user"))
    conversation.wait_for_messages(3)

    _, first, second = conversation.turns
    assert "ran: answer." in first
    assert "ran: answer answer." in second
    assert conversation.ran == ["answer", "answer"]
    assert conversation.relayed == ["stream"] * 3
    assert chat.messages[3] == ("assistant", answer), "the page must read what the site sent"


@in_alternate_browsers(TRANSPORTS)
def test_an_answer_that_is_cut_or_stopped_never_runs(browser, site, conversation):
    unwanted = conversation.block("unwanted")
    site.script(
        Reply(unwanted, cut_at=unwanted.index(";")),
        Reply(f"{unwanted}\n\nMore.", cut_at=len(unwanted) + 2),
        Reply(unwanted, stop="max_tokens"),
        Reply(f"{unwanted}\n\nMore.", gate=threading.Event(), gate_at=len(unwanted)),
        conversation.block("whole"),
    )
    chat = browser.open_chat(site, conversation.id)

    for prompt in ("inside", "after", "long", "stop"):
        chat.say(prompt)
    wait_until(lambda: chat.messages[-2:] == [("user", "stop"), ("assistant", unwanted)])
    chat.stop()
    chat.say("whole")
    conversation.wait_for_messages(2)

    assert conversation.ran == ["whole"]
    assert conversation.relayed == ["stream"] * 2
    assert len(conversation.turns) == 6


@in_alternate_browsers(HISTORIES)
def test_history_never_runs_after_a_reload_on_return_or_in_a_second_tab(browser, site, conversation):
    site.conversation(conversation.id).exchanges[0].text = conversation.block("past")
    site.script(conversation.block("x"), "Done.", conversation.block("x"), "Done.")
    chat = browser.open_chat(site, conversation.id)
    chat.say("Go")
    conversation.wait_for_messages(2)

    chat.reload()
    chat.go_to(site.add_conversation())
    chat.go_to(conversation.id)
    chat.close()
    reopened = browser.open_chat(site, conversation.id)
    browser.open_chat(site, conversation.id)
    reopened.say("Again")
    conversation.wait_for_messages(4)

    assert conversation.ran == ["x", "x"]
    assert conversation.relayed == ["stream"] * 4
    assert len(conversation.turns) == 4


@in_alternate_browsers([(platform, "changed") for platform in SITES])
def test_an_unknown_format_raises_a_warning_and_its_changes_wait_for_a_person(server, browser, site, conversation):
    site.script(conversation.block("read"))
    browser.open_chat(site, conversation.id).say("Go")

    consent = server.wait_for_consent()

    assert site.platform in [warning["platform"] for warning in server.call("GET", "/overview")["warnings"]]
    assert (conversation.relayed, conversation.ran) == (["dom"], [])
    server.call("POST", f"/consents/{consent['id']}/grant")
    assert "ran: read." in site.wait_for_turns(2)[1].text


def test_an_answer_runs_after_a_preamble_and_a_long_silence(server, standins, firefox, chromium):
    """All the transports wait through one silence, each in a chat of its own."""
    gate, conversations = threading.Event(), []
    for browser in (firefox, chromium):
        browser.install(server.extension)
    for number, (platform, transport) in enumerate(TRANSPORTS):
        site = standins[platform]
        site.set(transport=transport)
        conversation = Conversation(server, site)
        site.script(Reply(conversation.block("answer"), preamble=conversation.block("preamble"), gate=gate))
        (chromium, firefox)[number % 2].open_chat(site, conversation.id).say("Go")
        conversations.append(conversation)

    time.sleep(SILENCE_SECONDS)
    assert [conversation.relayed for conversation in conversations] == [[]] * len(TRANSPORTS)
    gate.set()

    for conversation in conversations:
        conversation.wait_for_messages(2)
        assert (conversation.ran, len(conversation.turns)) == (["answer"], 2)
    stored = [path for path in server.home.rglob("*") if path.is_file()]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == [], "no credential leaves a page"
