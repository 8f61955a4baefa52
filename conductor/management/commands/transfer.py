from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import DatabaseError

from conductor import home
from conductor.installation import install, transfer
from conductor.management.base import PlainCommand
from conductor.models import Process, Token


class Command(PlainCommand):
    help = "Copy the embedded database into the empty PostgreSQL database that DATABASE_URL names."

    def handle(self, *args: Any, **options: Any) -> None:
        source = settings.DATA_FOLDER / home.DATABASE
        if not settings.DATABASE_URL:
            raise CommandError("Set DATABASE_URL to the PostgreSQL database that the data should go to.")
        if not source.is_file():
            raise CommandError(f"There is no {source}. Set CONDUCTOR_HOME to the embedded installation's data folder.")
        with install.sole_server(shared=False):
            install.install()
            if Token.objects.exists() or Process.objects.exists():
                raise CommandError("That PostgreSQL database is already in use. Name a new, empty one in DATABASE_URL.")
            try:
                count = transfer.copy_from(source)
            except DatabaseError as error:
                raise CommandError(f"Nothing was copied: {str(error).splitlines()[0]}") from error
        self.stdout.write(f"Copied {count:,} rows. {source} is unchanged, and is not used while DATABASE_URL is set.")
