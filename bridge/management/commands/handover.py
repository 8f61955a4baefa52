import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.management.base import ClientCommand
from conductor.text.visible import make_visible
from instructions.conversations.platforms import MCP_PLATFORM

PAGE = 100
CHATS_LISTED = 20


class Command(ClientCommand):
    help = "Continue a chat's work in a new chat, on any site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", nargs="?", help="where to open the new chat (default: the same site)")
        parser.add_argument(
            "--chat", metavar="C", help="its number, or its id at the site (default: the only connected one)"
        )
        parser.add_argument("--print", action="store_true", help="only print the new chat's primer")

    def handle(self, *args: Any, **options: Any) -> None:
        binding = self.binding(options["chat"])
        route, site = f"/bindings/{binding['id']}/handover", options["site"] or binding["platform"]
        if options["print"]:
            text = self.client.get(route, platform=site)["text"]
            print("\n".join(map(make_visible, text.split("\n"))) if sys.stdout.isatty() else text)
            return
        browser = self.client.post(route, {"platform": site})["browser"]
        print(make_visible(f"{browser} is opening a new chat on {site}, to take over from chat {_describe(binding)}."))
        print("Read the primer in its message box, add your task, and send it.")

    def binding(self, chat: str | None) -> dict[str, Any]:
        """It never guesses among several, since the chat that it picks is disconnected."""
        bindings: list[dict[str, Any]] = []
        while page := self.client.get("/bindings", limit=PAGE, offset=len(bindings))["items"]:
            bindings += page
        found = bindings = [one for one in bindings if one["workspace"]]
        if chat is None:  # a client's tool calls have no page to move
            found = bindings = [one for one in bindings if one["platform"] != MCP_PLATFORM]
        if not bindings:
            raise CommandError("No chat is connected to a workspace.")
        if chat is not None:
            numbered = [one for one in bindings if str(one["conversation"]) == chat]
            found = numbered or [one for one in bindings if chat and one["conversation_id"] == chat]
        if len(found) == 1:
            return found[0]
        problem = "Several chats are connected." if found else "No connected chat has that number or id."
        listed = (f"  {make_visible(_describe(one))}" for one in (found or bindings)[:CHATS_LISTED])
        raise CommandError("\n".join([f"{problem} Give --chat a number. The newest are:", *listed]))


def _describe(binding: dict[str, Any]) -> str:
    name = f"{binding['platform']} {binding['conversation_id']}".strip()
    return f"{binding['conversation']} ({name}) in {binding['workspace']}"
