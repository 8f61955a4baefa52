from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "End a message's running step and skip the rest."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int, help="the message's number, as `conductor status` shows it")

    def handle(self, *args: Any, **options: Any) -> None:
        path = f"/messages/{options['id']}"
        self.client.post(f"{path}/cancel")
        self.stdout.write(f"Message {options['id']} is {self.client.get(path, wait=10)['state']}.")
