from typing import Any

from conductor.access.codes import PAIRING_MINUTES, pairing_code
from conductor.management.base import LocalCommand


class Command(LocalCommand):
    help = "Print a code that pairs an extension with this server."

    def act(self, **options: Any) -> None:
        self.stdout.write(pairing_code())
        print(f"Enter it in the extension's popup within {PAIRING_MINUTES} minutes.", file=self.stderr)
