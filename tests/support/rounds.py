"""A script that asks chats over REST, with a minimal browser at the other end."""

import base64
import uuid

from tests.support.waiting import wait_until


def attachment(name, data=b"notes", path=None):
    return {"name": name, "data": base64.b64encode(data).decode(), "path": path and str(path)}


def ask(server, task="What is 2+2?", wait=0, **fields):
    return server.call("POST", f"/rounds?wait={wait}", {"task": task} | fields, scope="api")


def read(server, round, query=""):
    return server.call("GET", f"/rounds/{round['id']}?{query}", scope="api")


def reaches(server, round, timeout=30, **fields):
    """Return the round once it has these fields."""
    return wait_until(lambda: fields.items() <= (now := read(server, round)).items() and now, timeout, str(fields))


def kill(server, round):
    return server.call("POST", f"/rounds/{round['id']}/kill", scope="api")


def grant(server, round, choice="once"):
    server.call("POST", f"/consents/{round['consent_id']}/grant", {"choice": choice})


def consent_of(server, round):
    return next(consent for consent in server.call("GET", "/consents")["items"] if consent["id"] == round["consent_id"])


def bind_thread(relay, **fields):
    """A chat that exists, bound to a new thread whose name is its `thread`."""
    chat = relay.chat()
    chat.thread = f"host/{uuid.uuid4().hex}"
    return chat.bind(thread=chat.thread, **fields)


def sent_round(chat, task="What is 2+2?", **receipt):
    """Ask on a bound chat's thread, and report the turn sent. Return the round and its delivery."""
    round = ask(chat.relay.server, task, thread=chat.thread)
    chat.receipt(delivery := chat.delivery(), **receipt)
    return round, delivery


def opened_by(relay, delivery):
    """The new chat that a delivery opens, with the id that its site gives it."""
    return relay.chat(platform=delivery["platform"], page_key=delivery["page_key"])


def download(server, file):
    return server.api("GET", file["url"].removeprefix("/api/v1"), scope="browser").content
