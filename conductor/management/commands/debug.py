from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.journal import writer as journal
from conductor.management.base import ACTOR, LocalCommand
from conductor.privacy import debugging


class Command(LocalCommand):
    help = "Switch sensitive debug mode on or off."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        on = actions.add_parser("on", help="also log errors' texts and whole paths, to a file of their own")
        on.add_argument(
            "--minutes", type=int, default=debugging.DEFAULT_MINUTES, help="for how long (default: %(default)s)"
        )
        off = actions.add_parser("off", help="end it now")
        off.add_argument("--delete-log", action="store_true", help="and delete what it has logged")
        actions.add_parser("status", help="say whether it is on, and until when")

    def act(self, **options: Any) -> None:
        if options["action"] == "on":
            if not 1 <= options["minutes"] <= debugging.MOST_MINUTES:
                raise CommandError(f"--minutes is from 1 to {debugging.MOST_MINUTES}.")
            journal.record("debug.on", actor=ACTOR, minutes=options["minutes"])
            debugging.switch_on(options["minutes"])
        elif options["action"] == "off":
            debugging.switch_off()
            if options["delete_log"]:
                debugging.delete_log()
            journal.record("debug.off", actor=ACTOR)
        self.stdout.write(debugging.warning() or "Sensitive debug mode is off.")
