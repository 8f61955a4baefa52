import sys
import webbrowser
from typing import Any

from django.core.management.base import CommandParser

from conductor.access.codes import sign_in_link
from conductor.management.base import LocalCommand
from conductor.web.server import published_url


class Command(LocalCommand):
    help = "Print and open a fresh sign-in link for the console."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--no-open", action="store_true", help="only print the link")

    def act(self, **options: Any) -> None:
        link = sign_in_link(published_url())
        self.stdout.write(link)
        # The link works once, so it is not opened when a script is reading it.
        if sys.stdout.isatty() and not options["no_open"]:
            webbrowser.open(link)
