"""Limits on failed attempts. The journal is the count, so they hold across restarts and a cluster's servers."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from conductor.errors import Busy
from conductor.journal import writer as journal
from conductor.journal.models import JournalEntry

MOST_FAILURES = 10
WINDOW_MINUTES = 5


@dataclass(frozen=True)
class Failures:
    event: str
    what: str

    def check(self) -> None:
        """An attempt that is refused here is not noted, so a flood writes nothing."""
        since = timezone.now() - timedelta(minutes=WINDOW_MINUTES)
        latest = JournalEntry.objects.filter(event=self.event).order_by("-pk").values_list("created_at", flat=True)
        if sum(moment > since for moment in latest[:MOST_FAILURES]) == MOST_FAILURES:
            raise Busy("too_many_attempts", f"Too many wrong {self.what}. Try again in {WINDOW_MINUTES} minutes.")

    def note(self, actor: str) -> None:
        journal.record(self.event, actor=actor)


WRONG_CODES = Failures("connector.wrong_code", "codes")
WRONG_SECRETS = Failures("connector.wrong_secret", "secrets")
