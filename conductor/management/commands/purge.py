import contextlib
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError

from conductor.installation import install
from conductor.management.base import ACTOR, PlainCommand
from conductor.privacy import purging

DELETED = (
    "messages, results, files, approvals, deliveries, rounds, jobs and unfinished work; undo history and the "
    "sandboxes' home folders; conversations, bindings, connector grants and workspaces; the journal, logs, backups "
    "and console sessions"
)
SETUP = "tokens, users, rules, site settings and MCP servers"


class Command(PlainCommand):
    help = "Delete all stored content, for good."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--all", action="store_true", help=f"also delete {SETUP}")
        parser.add_argument("--yes", action="store_true", help="do not ask first")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (settings.DATA_FOLDER.exists() or settings.DATABASE_URL):
            self.stdout.write(f"Nothing is stored: there is no {settings.DATA_FOLDER}.")
            return
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(install.sole_server(shared=False))
            except install.InUse:
                raise CommandError(
                    "Conductor is running, so nothing was deleted. Stop every `serve` and `worker` first "
                    "(Ctrl-C, or `conductor service uninstall`), then purge again."
                ) from None
            if not options["yes"]:
                self.confirm(options["all"])
            install.install()
            try:
                notes = purging.purge(everything=options["all"], actor=ACTOR)
            except DatabaseError as error:
                raise CommandError(f"The purge is not complete: {str(error).splitlines()[0]}. Purge again.") from error
        kept = "Dedupe keys stay" if options["all"] else f"Dedupe keys, {SETUP} stay"
        self.stdout.write("\n".join([f"Purged. {kept}.", *notes]))

    def confirm(self, everything: bool) -> None:
        if not sys.stdin.isatty():
            raise CommandError("There is no terminal to ask on, so nothing was deleted. Add --yes if you are sure.")
        place = f"{settings.DATA_FOLDER} and the PostgreSQL database" if settings.DATABASE_URL else settings.DATA_FOLDER
        deleted = f"{DELETED}; {SETUP}" if everything else DELETED
        self.stdout.write(f"This deletes, from {place}: {deleted}.")
        self.stdout.write("Your workspaces' own files are not touched. It cannot be undone. Go on? [y/N] ", ending="")
        self.stdout.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was deleted.")
