from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Deny something that waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="its number in `conductor approvals`")
        parser.add_argument("--reason", default="", help="what to tell the model")

    def handle(self, *args: Any, **options: Any) -> None:
        consent = self.client.post(f"/consents/{options['id']}/deny", {"reason": options["reason"]})
        self.stdout.write(f"Denied: {consent['title']}")
