from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand
from conductor.visible import make_visible


class Command(ClientCommand):
    help = "Restore the files that a message changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="the message's number, as `conductor status` shows it")

    def handle(self, *args: Any, **options: Any) -> None:
        outcome = self.client.post(f"/messages/{options['id']}/undo")
        lines = [f"restored  {path}" for path in outcome["restored"]]
        lines += [
            f"kept      {path} (left as it is: it has changed since, or cannot be put back)" for path in outcome["kept"]
        ]
        self.stdout.write(make_visible("\n".join(filter(None, [*lines, outcome["note"]]))) or "Nothing had to change.")
