import textwrap
from typing import Any

from conductor.management.base import ClientCommand


class Command(ClientCommand):
    help = "Show what waits for your approval."

    def handle(self, *args: Any, **options: Any) -> None:
        consents = self.client.get("/consents", state="pending", limit=1000)["items"]
        for consent in reversed(consents):
            self.stdout.write(f"{consent['id']}. {consent['title']} ({consent['origin']})\n   {consent['reason']}")
            self.stdout.write(textwrap.indent(consent["detail"], "   | ", lambda line: True))
            for choice in consent["choices"]:
                flag = "" if choice["id"] == "once" else f" --{choice['id']}"
                meaning = " ".join(filter(None, [f"{choice['label']}.", choice["detail"]]))
                self.stdout.write(f"   conductor approve {consent['id']}{flag}: {meaning}")
            self.stdout.write(f"   conductor deny {consent['id']} [--reason TEXT]\n\n")
        if not consents:
            self.stdout.write("Nothing is waiting.")
