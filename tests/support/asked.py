"""The chat's side of a round, played by the minimal browser."""

import uuid

from tests.support.relay import Chat
from tests.support.waiting import wait_until


def new_thread():
    return f"tests/{uuid.uuid4().hex} #1"


def approve(server, choice="once"):
    consent = server.wait_for_consent()
    server.call("POST", f"/consents/{consent['id']}/grant", {"choice": choice})
    return consent


def active_round(server):
    return wait_until(lambda: server.call("GET", "/rounds?active=true")["items"], what="a round")[0]


def bound_thread(relay):
    """A thread whose conversation exists, so that asking needs no consent."""
    relay.chat().bind(thread=(thread := new_thread()))
    return thread


class Turn:
    """The next turn that the server hands the browser, reported as sent."""

    def __init__(self, relay):
        self.frame = relay.expect("browser.deliver", timeout=30)
        self.text = self.frame["text"]
        self.conversation_id = self.frame["conversation_id"] or uuid.uuid4().hex
        address = {"platform": self.frame["platform"], "page_key": self.frame.get("page_key")}
        self.chat = Chat(relay, conversation_id=self.conversation_id, **address)
        self.chat.receipt(self.frame, conversation_id=self.conversation_id)

    @property
    def files(self):
        server = self.chat.relay.server
        return {
            file["name"]: server.api("GET", file["url"].removeprefix("/api/v1"), scope="browser").content
            for file in self.frame["attachments"]
        }

    def answer(self, text, **fields):
        assert self.chat.say(text, delivery_id=self.frame["delivery_id"], **fields)["type"] == "ack"
        return self
