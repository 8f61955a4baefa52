import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.db.fields import storable
from conductor.management.base import ACTOR, LocalCommand
from conductor.text.visible import make_visible
from instructions.targets.mcp import connections, importing, servers
from instructions.targets.mcp.endpoints import PREFIX
from instructions.targets.mcp.models import McpServer


class Command(LocalCommand):
    help = "Import, list or remove the MCP servers that chats can call."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importer = actions.add_parser("import", help="add or update the servers of an mcpServers file, and try each")
        importer.add_argument("file", metavar="FILE", help="- for standard input")
        actions.add_parser("list", help="show them")
        actions.add_parser("remove", help="remove one").add_argument("name", metavar="NAME")

    def act(self, **options: Any) -> None:
        if options["action"] == "import":
            self.import_file(options["file"])
        elif options["action"] == "remove":
            self.remove(storable(options["name"]).lower().removeprefix("@").removeprefix(PREFIX))
        else:
            lines = [f"{server.condition} ({server.address})" for server in McpServer.objects.order_by("name")]
            self.stdout.write(make_visible("\n".join(lines)) or "None yet. `conductor targets import FILE` adds some.")

    def import_file(self, name: str) -> None:
        try:
            with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
                content = file.read(importing.FILE_BYTES + 1)
        except OSError as error:
            raise CommandError(f"{name} cannot be read: {error.strerror}.") from None
        imported = importing.import_servers(content, actor=ACTOR, variables=os.environ)
        try:
            for server in servers.check_all(imported):
                self.stdout.write(make_visible(f"Imported. {server.condition}\n{server.last_output}".strip()))
        finally:
            connections.close_all()

    def remove(self, name: str) -> None:
        if not (server := McpServer.objects.filter(name=name).first()):
            raise CommandError(f"There is no MCP server named {name}. `conductor targets list` shows them.")
        servers.remove_server(server, actor=ACTOR)
        self.stdout.write(f"Removed {server}.")
