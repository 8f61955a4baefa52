"""The two kinds of command: one calls the running server, the other works on the data folder itself."""

import argparse
import io
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from conductor.client import Client, ClientError
from conductor.errors import Refusal

ACTOR = "command line"
INTERRUPTED = 130


class PlainCommand(BaseCommand):
    """Keeps Django's own options out of the help, and prints an expected failure as one line."""

    requires_system_checks: list[str] = []

    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        kwargs["help"] = argparse.SUPPRESS
        parser.add_argument(*args, **kwargs)

    def execute(self, *args: Any, **options: Any) -> str | None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a chat's text may not fit the terminal's encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().execute(*args, **options)
        except (CommandError, ClientError, Refusal) as error:
            if not self._called_from_command_line:  # type: ignore[attr-defined]
                raise
            print(f"conductor: {error}", file=sys.stderr)
            sys.exit(getattr(error, "returncode", 1))
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


class ClientCommand(PlainCommand):
    """Listed in `cli.CLIENT_COMMANDS`, and run without setting Django up: it may import no model."""

    scope = "operator"

    @property
    def client(self) -> Client:
        return Client.discover(self.scope)


class LocalCommand(PlainCommand):
    """Works whether or not a server is running, and sets the data folder up if nothing has yet."""

    def handle(self, *args: Any, **options: Any) -> None:
        from conductor.installation.install import install

        install()
        self.act(**options)

    def act(self, **options: Any) -> None:
        raise NotImplementedError
