import contextlib
import json
import sys
import textwrap
from typing import Any
from urllib.parse import quote

from django.core.management.base import CommandError, CommandParser

from bridge.browsers import shipped
from conductor.client import ClientError
from conductor.management.base import ClientCommand

WAIT_SECONDS = 2
OUTCOMES = {"passed": "passed", "failed": "FAILED", "not_tried": "not tried"}


class Command(ClientCommand):
    help = "Prove a chat site end to end, in your own browser."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        check = actions.add_parser("check", help="spend two or three messages in a new chat, and report each stage")
        check.add_argument("site", help=shipped.in_words())
        check.add_argument("--upload", action="store_true", help="also attach a small file, in a third message")
        check.add_argument("--long", action="store_true", help="also type the longest reply, in a third message")
        check.add_argument("--yes", action="store_true", help="do not ask first")
        check.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        client, site = self.client, options["site"].lower()
        extras = {"upload": options["upload"], "long": options["long"]}
        if site not in (known := client.get("/overview")["sites"]):
            raise CommandError(f"There is no site {site!r}. The sites are {', '.join(known)}.")
        if not options["yes"]:
            self.confirm(site, 3 if any(extras.values()) else 2)
        check = self.follow(client.post(f"/sites/{quote(site, safe='')}/checks", extras))
        self.stdout.write(json.dumps(check, indent=2) if options["json"] else report(check))
        if check["state"] != "passed":
            sys.exit(1)

    def confirm(self, site: str, messages: int) -> None:
        cost = f"This opens a new {site} chat and spends {messages} of your messages there."
        if not sys.stdin.isatty():
            raise CommandError(f"{cost} There is no terminal to ask on: add --yes to agree.")
        print(f"{cost} It sends nothing of yours, and runs nothing. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was sent.")

    def follow(self, check: dict[str, Any]) -> dict[str, Any]:
        route, shown = f"/checks/{check['id']}", ""
        try:
            while check["state"] == "running":
                if check["note"] != shown:
                    print(shown := check["note"], file=sys.stderr)
                check = self.client.get(route, wait=WAIT_SECONDS)
        except KeyboardInterrupt:
            with contextlib.suppress(ClientError):  # it may have just ended
                self.client.request("DELETE", route)
            raise
        return check


def report(check: dict[str, Any]) -> str:
    lines = []
    for stage in check["stages"]:
        lines.append(f"{OUTCOMES[stage['outcome']]:<11}{stage['label']}")
        lines += textwrap.wrap(stage["note"], 100, initial_indent=" " * 11, subsequent_indent=" " * 11)
    return "\n".join([*lines, f"{check['platform']}: {check['summary']}"])
