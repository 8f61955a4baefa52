from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand

CHOICES = {
    "always": "also save the rule or host that `conductor approvals` shows",
    "edits": "also allow every write and edit of a file in its workspace",
    "all": "also approve the steps that were asked about with it",
    "packages": "also allow package installs, as `conductor approvals` shows",
    "typing": "also allow all input to its job, until that ends",
    "auto": "also switch its chat to auto",
}


class Command(ClientCommand):
    help = "Approve something that waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="its number in `conductor approvals`")
        group = parser.add_mutually_exclusive_group()
        for choice, meaning in CHOICES.items():
            group.add_argument(f"--{choice}", dest="choice", action="store_const", const=choice, help=meaning)

    def handle(self, *args: Any, **options: Any) -> None:
        consent = self.client.post(f"/consents/{options['id']}/grant", {"choice": options["choice"] or "once"})
        self.stdout.write(f"Approved: {consent['title']}")
