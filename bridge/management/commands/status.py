import json
from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand
from conductor.visible import make_visible


class Command(ClientCommand):
    help = "Show what the server is doing."
    scope = "api"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print it as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        client = self.client
        status = client.get("/status")
        if options["json"]:
            self.stdout.write(json.dumps(status, indent=2))
            return
        sections = {
            "Workspaces": [f"{one['name']} ({one['mode']}): {one['path']}" for one in status["workspaces"]],
            "Browsers": [one["name"] for one in status["browsers"]] or ["none is connected"],
            "Warnings": status["warnings"],
            "Approvals": [f"{status['pending_consents']} waiting: see `conductor approvals`"]
            * bool(status["pending_consents"]),
            "Messages": [f"{one['id']}  {one['state']:<8} {one['conversation']}" for one in status["messages"]],
        }
        self.stdout.write(f"Conductor {status['version']} on {client.url}{', paused' * status['paused']}")
        for title, lines in sections.items():
            for index, line in enumerate(lines):
                self.stdout.write(f"{title * (index == 0):<11}{make_visible(line)}")
