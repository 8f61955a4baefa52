from typing import Any

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Start no step and send no reply, anywhere, until you resume."

    def handle(self, *args: Any, **options: Any) -> None:
        self.client.post("/pause")
        self.stdout.write("Everything is paused. `conductor resume` goes on.")
