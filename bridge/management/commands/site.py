import contextlib
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.core.management.base import CommandError, CommandParser

from bridge.adding import files
from bridge.adding.wires import wires
from bridge.browsers import shipped
from conductor.client import ClientError
from conductor.management.base import ClientCommand

WAIT_SECONDS = 2
OUTCOMES = {"passed": "passed", "failed": "FAILED", "not_tried": "not tried"}


class Command(ClientCommand):
    help = "Prove a chat site end to end in your own browser, and keep sites of your own."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        check = actions.add_parser("check", help="spend two or three messages in a new chat, and report each stage")
        check.add_argument("site", help=shipped.in_words())
        check.add_argument("--upload", action="store_true", help="also attach a small file, in a third message")
        check.add_argument("--long", action="store_true", help="also type the longest reply, in a third message")
        check.add_argument("--yes", action="store_true", help="do not ask first")
        check.add_argument("--json", action="store_true", help="print the result as JSON")
        add = actions.add_parser("add", help="add a chat page. The popup's Add this site finds all this by itself")
        add.add_argument("url", help="the address at which a new chat starts")
        add.add_argument("--name", help="what to call the site. By default its host names it")
        add.add_argument("--wire", choices=list(wires()), help="the format of its stream; otherwise the page is read")
        add.add_argument("--path", default="", help="the path of a turn's request, with --wire")
        add.add_argument("--chat", default="", metavar="URL", help="the address of any one chat there")
        add.add_argument("--selector", action="append", default=[], metavar="CONTROL=CSS", help="may be repeated")
        listing = actions.add_parser("list", help="list the built-in and added sites")
        listing.add_argument("--json", action="store_true", help="print the result as JSON")
        export = actions.add_parser("export", help="print a site's definition")
        export.add_argument("site", help="its name")
        load = actions.add_parser("import", help="add a site from an exported definition, after showing its origins")
        load.add_argument("file", type=Path, help="what export printed")
        load.add_argument("--name", help="call it this, and not what the file says")
        load.add_argument("--replace", action="store_true", help="replace the definition of the site with its name")
        load.add_argument("--yes", action="store_true", help="do not ask first")
        remove = actions.add_parser("remove", help="remove an added site, and disconnect its chats")
        remove.add_argument("site", help="its name")

    def handle(self, *args: Any, **options: Any) -> None:
        getattr(self, f"{options['action']}_site")(**options)

    def add_site(self, url: str, chat: str, selector: list[str], **options: Any) -> None:
        selectors: dict[str, list[str]] = {}
        for control, equals, css in (one.partition("=") for one in selector):
            if not equals:
                raise CommandError("Give --selector as CONTROL=CSS, such as composer=textarea.")
            selectors.setdefault(control, []).append(css)
        given = {name: options[name] for name in ("name", "wire", "path")} | {"selectors": selectors}
        addresses = {"address_before": within_site(url), "address_after": chat and within_site(chat)}
        site = self.client.post("/added-sites", {"url": url} | given | addresses)
        if options["wire"] or selectors.keys() >= {"stop", "user_message", "assistant_message"}:
            self.say_added(site)
        else:
            self.stdout.write(
                f"Added {site['platform']}, but nothing says yet how to read it. "
                f"Open {site['origins'][0]}, and press Learn this site afresh in the popup."
            )

    def list_site(self, **options: Any) -> None:
        listed = self.client.get("/sites")
        if options["json"]:
            return self.stdout.write(json.dumps(listed, indent=2))
        rows = [
            (
                site["platform"],
                site["origin"],
                site["evidence"],
                "on" if site["on"] else "off",
                f"checked on {site['checked_at'][:10]}" if site["checked_at"] else "not checked",
            )
            for site in listed
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return self.stdout.write("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))

    def export_site(self, site: str, **options: Any) -> None:
        self.stdout.write(json.dumps(self.client.get(f"/sites/{quote(site.lower(), safe='')}/definition"), indent=2))

    def import_site(self, file: Path, **options: Any) -> None:
        try:
            with file.open("rb") as opened:
                body = {"text": files.text_of(opened), "name": options["name"], "replace": options["replace"]}
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
        site = self.client.post("/site-imports", body | {"dry_run": True})
        if not options["yes"]:
            pages = f"Pages at {' and '.join(site['origins'])}"
            self.ask(
                f"{pages} will speak for the chats of {site['platform']} that you connect.", "Nothing was imported."
            )
        self.say_added(self.client.post("/site-imports", body))

    def remove_site(self, site: str, **options: Any) -> None:
        self.client.request("DELETE", f"/added-sites/{quote(site.lower(), safe='')}")
        self.stdout.write(f"Removed {site.lower()}. Its chats are disconnected, and their records stay.")

    def say_added(self, site: dict[str, Any]) -> None:
        self.stdout.write(
            f"{site['platform']} is at {' and '.join(site['origins'])}, and is read from the {site['reads']}. "
            f"Switch it on in the popup, then run `conductor site check {site['platform']}`."
        )

    def check_site(self, **options: Any) -> None:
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
        self.ask(f"{cost} It sends nothing of yours, and runs nothing.", "Nothing was sent.")

    def ask(self, consequence: str, if_refused: str) -> None:
        if not sys.stdin.isatty():
            raise CommandError(f"{consequence} There is no terminal to ask on: add --yes to agree.")
        print(f"{consequence} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError(if_refused)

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


def within_site(url: str) -> str:
    """What follows the origin."""
    return "/" + re.sub(r"^[^/]*//[^/?#]*/?", "", url.strip())


def report(check: dict[str, Any]) -> str:
    lines = []
    for stage in check["stages"]:
        lines.append(f"{OUTCOMES[stage['outcome']]:<11}{stage['label']}")
        lines += textwrap.wrap(stage["note"], 100, initial_indent=" " * 11, subsequent_indent=" " * 11)
    return "\n".join([*lines, f"{check['platform']}: {check['summary']}"])
