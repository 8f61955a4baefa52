"""What `conductor undo` and `conductor redo` share."""

import sys
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.core.management.base import CommandParser

from conductor.management import terminal
from conductor.management.base import ClientCommand

PATIENCE_SECONDS = 600
# For each action: its word in a plan, its word afterwards, and its style.
ACTIONS = {
    "remove": ("would remove", "removed", "red"),
    "restore": ("would restore", "restored", "green"),
    "keep": ("would keep", "kept", "yellow"),
    "lost": ("cannot restore", "lost", "bold red"),
}


class UndoCommand(ClientCommand):
    verb: str
    later_help: str

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="the message's number, as `conductor log` shows it")
        parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
        parser.add_argument("--and-later", action="store_true", help=self.later_help)

    def ask(self, options: dict[str, Any], **body: Any) -> dict[str, Any]:
        body = {"dry_run": options["dry_run"], "and_later": options["and_later"]} | body
        outcome: dict[str, Any] = self.client.post(
            f"/messages/{options['id']}/{self.verb}", body, wait=PATIENCE_SECONDS
        )
        return outcome

    def report(self, outcome: dict[str, Any], options: dict[str, Any], advice: list[str]) -> None:
        """Exits with 1 when the act was incomplete. A plan that could be shown is a success."""
        lines = list(_lines(outcome["files"], planned=options["dry_run"]))
        notes = [outcome["note"] or ("" if lines else "Nothing had to change."), *advice]
        terminal.show([*lines, *([(note, "")] for note in notes if note)])
        if not (outcome["complete"] or options["dry_run"]):
            sys.exit(1)


def _lines(files: list[dict[str, Any]], *, planned: bool) -> Iterator[terminal.Line]:
    """What needs attention comes last in each message, where a long list leaves it on the screen."""
    for message, its_files in groupby(files, itemgetter("message")):
        if files[0]["message"] != files[-1]["message"]:
            yield [(f"message {message}", "bold")]
        for file in sorted(its_files, key=lambda file: (list(ACTIONS).index(file["action"]), file["path"])):
            plan, done, style = ACTIONS[file["action"]]
            why = f"  ({file['why'].rstrip('.')})" if file["why"] else ""
            yield [(f"{plan:<16}" if planned else f"{done:<10}", style), (file["path"], ""), (why, "dim")]
