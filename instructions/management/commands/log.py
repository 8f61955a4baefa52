import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from conductor.management import terminal
from conductor.management.base import ClientCommand

FILES_SHOWN = 10
KIND_STYLES = {"added": "green", "modified": "cyan", "deleted": "red"}
STATES = {
    "undone": "undone",
    "kept": "kept by undo",
    "lost": "cannot come back",
    "undoing": "undo was cut off",
    "redoing": "redo was cut off",
}
DOUBTS = {
    "unexplained": "probably someone else's",
    "overlap": "may be another chat's",
    "cut_off": "may be someone else's",
}


class Command(ClientCommand):
    help = "Show what ran, in which chat, and the files that it changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("-n", "--limit", type=int, default=20, help="how many messages (default: %(default)s)")
        parser.add_argument("--chat", metavar="C", help="only this chat: its number, or its id at the site")
        parser.add_argument("--changed", action="store_true", help="only messages that changed files")
        parser.add_argument("--json", action="store_true", help="print it as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        messages = self.client.get("/log", **{name: options[name] for name in ("limit", "chat", "changed")})
        if options["json"]:
            self.stdout.write(json.dumps(messages, indent=2))
        elif messages:
            terminal.show([line for message in messages for line in _lines(message)][:-1], paged=True)
        else:
            self.stdout.write("No message has changed a file." if options["changed"] else "Nothing has run yet.")


def _lines(message: dict[str, Any]) -> Iterator[terminal.Line]:
    time = datetime.fromisoformat(message["created_at"]).astimezone()
    place = f" in {message['workspace']}" if message["workspace"] else ""
    origin = f"  {time:%Y-%m-%d %H:%M:%S}  chat {message['conversation']} ({message['platform']}){place}"
    yield [(f"message {message['id']}", "bold yellow"), (origin, "")]
    for step in message["steps"]:
        tool = step["tool"] if step["target"] == "conductor" else f"@{step['target']}::{step['tool']}"
        outcome = "" if step["state"] == "succeeded" else f"  ({step['state']})"
        yield [(f"  {tool}", "bold"), (f"  {step['summary']}".rstrip(), ""), (outcome, "red")]
        for file in step["files"][:FILES_SHOWN]:
            marks = "; ".join(filter(None, (STATES.get(file["state"]), DOUBTS.get(file["doubt"]))))
            state = f"  ({marks})" if marks else ""
            yield [(f"    {file['kind']:<9}", KIND_STYLES[file["kind"]]), (file["path"], ""), (state, "yellow")]
        if (more := step["file_count"] - FILES_SHOWN) > 0:
            yield [(f"    and {more:,} more: `conductor diff {message['id']} --files`", "dim")]
        if step["gap"]:
            yield [(f"    {step['gap']}", "yellow")]
    yield []
