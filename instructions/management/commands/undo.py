import posixpath
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.text.visible import make_visible
from instructions.management.undoing import UndoCommand


class Command(UndoCommand):
    help = "Restore the files that a message changed."
    verb = "undo"
    later_help = "first undo the chat's later messages, newest first"

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--choose",
            metavar="PATH",
            action="append",
            default=[],
            help="also undo this file, or those in this folder, that undo would keep; `.` is all of them",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        choice = self.choice(options) if options["choose"] else {}
        outcome = self.ask(options, **choice)
        again = f"conductor undo {options['id']}"
        advice = []
        if outcome["kept"] and outcome["later"] and not options["and_later"]:
            advice.append(f"`{again} --and-later` first undoes this chat's later messages.")
        if any(file["choosable"] and file["action"] == "keep" for file in outcome["files"]):
            advice.append(f"`{again} --choose PATH` undoes a kept file all the same.")
        if outcome["restored"] and not options["dry_run"]:
            later = " --and-later" if options["and_later"] else ""
            advice.append(f"`conductor redo {options['id']}{later}` takes this back.")
        self.report(outcome, options, advice)

    def choice(self, options: dict[str, Any]) -> dict[str, Any]:
        plan = self.ask(options, dry_run=True)
        open_paths = [file["path"] for file in plan["files"] if file["choosable"]]
        chosen = []
        for name in map(posixpath.normpath, options["choose"]):
            if not (matches := [path for path in open_paths if name == "." or f"{path}/".startswith(f"{name}/")]):
                raise CommandError(
                    f"Nothing was changed: no kept file at {make_visible(name)} can be chosen. "
                    "Give its path as --dry-run shows it."
                )
            chosen += matches
        return {"plan": plan["plan"], "choose": chosen}
