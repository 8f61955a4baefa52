"""A scripted model in a chat, and what its job costs the person.

A job is a function that takes a `ScriptedChat`. It may know its task, and beyond that only what the replies tell it:
it gets neither the server nor the workspace.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

from tests.support.server import block
from tests.support.waiting import wait_until

_RESULT = re.compile(
    r"^Block \d+, @\S+(?: \([^\n]*?\))?: (?P<state>succeeded|failed|denied|skipped|interrupted)\b[^\n]*\n"
    r"(?:(?P<fence>`{3,})\n(?P<text>.*?)^(?P=fence)$)?",
    re.M | re.S,
)
_CALL = r"@conductor::(?:artifacts|files)/read::\{[^\n]*\}"
_FOOTER = re.compile(rf"(?:\n\[Lines [^\n]*\](?:\n{_CALL})?)?(?:\n\[Characters [^\n]*\])?\n\Z")
_CONTINUING = re.compile(rf"(?:^|Next page: )({_CALL})", re.M)


def _without_footer(text):
    return text if (bare := _FOOTER.sub("", text, 1)) == text[:-1] else bare


@dataclass(frozen=True)
class Result:
    state: str
    text: str
    """Without the footer of a page."""


@dataclass(frozen=True)
class Reply:
    text: str

    @property
    def results(self):
        found = _RESULT.finditer(self.text)
        return [Result(one["state"], _without_footer(one["text"] or "")) for one in found]

    @property
    def continuations(self):
        """The calls that it offers for what did not fit. The one in the middle of a log is not among them."""
        return _CONTINUING.findall(self.text)


@dataclass
class Cost:
    messages: int = 0
    """The replies that were typed into the chat. The person's own task is one more."""
    characters: int = 0
    questions: int = 0


class ScriptedChat:
    """Wraps a bound chat of a `Relay`. The person approves every question, one at a time.

    They take the first of the choices in `prefers` that a question offers, and otherwise approve once.
    """

    def __init__(self, chat, prefers=()):
        self._chat = chat
        self._prefers = prefers
        self.primer = chat.binding["primer"]
        self.cost = Cost()

    def send(self, *instructions):
        """Write one message with these blocks, and wait for its reply."""
        answer = self._chat.say("\n\n".join(block(instruction, "````") for instruction in instructions))
        assert answer["type"] == "ack", answer
        delivery = wait_until(self._delivery_or_approve, 120, "a reply")
        self._chat.receipt(delivery)
        self.cost.messages += 1
        self.cost.characters += len(delivery["text"])
        return Reply(delivery["text"])

    def read_on(self, *instructions):
        """Send these, then follow the call for the rest until none is offered. Return every reply."""
        replies = [self.send(*instructions)]
        while calls := replies[-1].continuations:
            replies.append(self.send(*calls))
        return replies

    def _delivery_or_approve(self):
        relay = self._chat.relay
        for consent in relay.server.pending_consents():
            offered = [choice["id"] for choice in consent["choices"]]
            choice = next((one for one in self._prefers if one in offered), "once")
            relay.server.call("POST", f"/consents/{consent['id']}/grant", {"choice": choice})
            self.cost.questions += 1
        with suppress(TimeoutError):
            return relay.expect("browser.deliver", timeout=0.05, conversation_id=self._chat.address["conversation_id"])
        return None


def text_of(replies):
    """All that these replies' results showed, in order."""
    return "".join(result.text for reply in replies for result in reply.results)
