import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bridge.browsers import export
from conductor.management.base import LocalCommand
from conductor.system import places
from conductor.web.server import published_url


class Command(LocalCommand):
    help = "Write the loadable, paired extension, and a zip of it for signing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--browser", choices=["firefox", "chromium"], required=True)
        parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder")

    def act(self, **options: Any) -> None:
        folder = options["out"].expanduser().resolve()
        archive = folder.parent / f"{folder.name}.zip"
        url = os.environ.get("CONDUCTOR_URL", "").rstrip("/") or published_url()
        try:
            export.export(folder, url, options["browser"])
            export.write_zip(archive, options["browser"])
        except OSError as error:
            raise CommandError(f"Cannot write {error.filename}: {error.strerror}.") from error
        self.stdout.write(f"{places.as_picked(folder)} is paired with {url}. It holds a token, so keep it to yourself.")
        self.stdout.write(f"{archive} holds no token. Once signed and installed, it pairs by `conductor pair`.")
