import sys
import time
import uuid
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.client import Client
from conductor.management.base import ClientCommand
from conductor.text.encodings import NotText, decode_text

WAIT_SECONDS = 30
LOOK_SECONDS = 2


class Command(ClientCommand):
    help = "Submit an assistant message and print the reply."
    scope = "api"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="the message, or - for standard input")
        parser.add_argument("--workspace", metavar="NAME", help="where to run it (default: the default workspace)")
        parser.add_argument("--id", help="the message's id: the same id and text run only once (default: a new one)")

    def handle(self, *args: Any, **options: Any) -> None:
        body = {
            "platform": "cli",
            "assistant_message_id": options["id"] or uuid.uuid4().hex,
            "raw_text": _read(options["file"]),
            "observed_at": time.time() * 1000,
            "workspace": options["workspace"],
        }
        client = self.client
        submitted = client.post("/messages", body)
        if submitted["duplicate"]:
            print("That message came before, so it does not run again.", file=sys.stderr)
        message = _wait(client, submitted)
        if message["reply"]:
            self.stdout.write(message["reply"])
        elif message["state"] == "ignored":
            print("That message has no baa block, so nothing ran.", file=sys.stderr)
        if sys.stderr.isatty() and message["state"] == "done":
            print(f"If it changed any files, `conductor undo {message['id']}` takes that back.", file=sys.stderr)
        if message["state"] == "rejected":
            sys.exit(1)


def _read(name: str) -> str:
    try:
        text = decode_text(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from error
    except NotText as error:
        raise CommandError(f"{name} is not text: {error}") from error
    # A file with no LF at all was saved with the line ends of classic Mac OS.
    return text if "\n" in text else text.replace("\r", "\n")


def _wait(client: Client, message: dict[str, Any]) -> dict[str, Any]:
    path, told = f"/messages/{message['id']}", False
    try:
        while message["state"] in ("running", "waiting"):
            waiting = message["state"] == "waiting"
            if not told and (waiting or _asks_about_a_host(client)):
                print(f"Waiting for you: see `conductor approvals`, or {client.url}/admin/", file=sys.stderr)
                told = True
            message = client.get(path, wait=WAIT_SECONDS if told else LOOK_SECONDS, through_consent=waiting)
    except KeyboardInterrupt:
        client.post(f"{path}/cancel")
        raise
    return message


def _asks_about_a_host(client: Client) -> bool:
    """A step goes on running while its connection waits for a person."""
    return any(consent["kind"] == "network" for consent in client.get("/consents", state="pending")["items"])
