import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.management import terminal
from conductor.management.base import ClientCommand
from conductor.text.counting import first_few
from conductor.text.patches import classify
from conductor.text.visible import make_visible

STYLES = {"header": "bold", "hunk": "cyan", "added": "green", "removed": "red", "same": ""}
NAMED = 20
NOTES = {
    "omitted": "Changed, but too large for the patch or never captured",
    "mixed": "May hold someone else's changes too",
}


class Command(ClientCommand):
    help = "Show what a message or a whole chat changed, as a patch that `git apply` takes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, nargs="?", help="the message (default: the last that changed a file)")
        parser.add_argument("--chat", metavar="C", help="a chat's net change: its number, or its id at the site")
        parser.add_argument("--files", action="store_true", help="only list the files")

    def handle(self, *args: Any, **options: Any) -> None:
        subject = self.subject(options["id"], options["chat"])
        diff = self.client.get(f"{subject}/diff") if subject else None
        if not (diff and diff["files"]):
            print("There is no change to show.", file=sys.stderr)
            return
        if options["files"]:
            terminal.show(([(f"{file['kind']:<9}{file['path']}", "")] for file in diff["files"]), paged=True)
            return
        if not sys.stdout.isatty():
            terminal.write_bytes(diff["patch"].encode())
        elif diff["patch"]:
            terminal.show(([(line, STYLES[kind])] for kind, line in classify(diff["patch"])), paged=True)
        for key, words in NOTES.items():
            if paths := diff[key]:
                print(f"{words}: {make_visible(first_few(paths, NAMED))}.", file=sys.stderr)

    def subject(self, message: int | None, chat: str | None) -> str | None:
        if message is not None:
            if chat:
                raise CommandError("Give a message's number or --chat, not both.")
            return f"/messages/{message}"
        for latest in self.client.get("/log", chat=chat, changed=True, limit=1):
            return f"/conversations/{latest['conversation']}" if chat else f"/messages/{latest['id']}"
        return None
