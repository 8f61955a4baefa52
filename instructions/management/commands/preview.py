import sys
import webbrowser
from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Open a job's server in your browser."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="the job's number in `conductor status`")
        parser.add_argument("--port", type=int, help="which of its ports (default: the lowest)")
        parser.add_argument("--no-open", action="store_true", help="only print the address")

    def handle(self, *args: Any, **options: Any) -> None:
        url = self.client.post(f"/jobs/{options['id']}/preview", {"port": options["port"]})["url"]
        self.stdout.write(url)
        if sys.stdout.isatty() and not options["no_open"]:
            webbrowser.open(url)
