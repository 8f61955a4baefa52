from typing import Any

from instructions.management.undoing import UndoCommand


class Command(UndoCommand):
    help = "Take an undo back."
    verb = "redo"
    later_help = "also redo the chat's later messages, oldest first"

    def handle(self, *args: Any, **options: Any) -> None:
        self.report(self.ask(options), options, [])
