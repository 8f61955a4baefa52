from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Let an agent ask web chats, or use Conductor's tools: an MCP server on standard input and output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--folder", metavar="DIR", type=Path, help="the project (default: the current folder)")
        parser.add_argument("--tools", action="store_true", help="offer Conductor's own tools, in place of web chats")

    def handle(self, *args: Any, **options: Any) -> None:
        # Imported here, since listing the commands should not wait a second for the SDK.
        from bridge.hosts.adapters import mcp, tools_on_stdio

        folder = options["folder"] and options["folder"].expanduser().resolve()
        if folder and not folder.is_dir():
            raise CommandError(f"{folder} is not a folder.")
        serve = tools_on_stdio.serve if options["tools"] else mcp.serve
        serve(folder)
