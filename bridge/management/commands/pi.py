from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from bridge.hosts.adapters.json_lines import Peer
from bridge.hosts.adapters.pi import install
from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Install Conductor's extension for the Pi coding agent."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action")
        installing = actions.add_parser("install", help="write the extension where Pi finds it (the default)")
        installing.add_argument("--out", metavar="DIR", type=Path, help="where (default: Pi's own extensions folder)")
        connecting = actions.add_parser("connect", help="run the driver over JSON lines; the extension calls this")
        connecting.add_argument("--thread", required=True)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "connect":
            Peer("pi", options["thread"]).serve()
        else:
            self.stdout.write(f"Wrote {install(options.get('out'))}. Start Pi, or /reload it, and type /conductor.")
