from typing import Any

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Go on after `conductor pause`."

    def handle(self, *args: Any, **options: Any) -> None:
        self.client.post("/resume")
        self.stdout.write("Resumed.")
