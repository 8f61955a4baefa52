"""What this app stores, for `conductor purge`."""

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session

from conductor import home
from conductor.access.groups import make_groups
from conductor.access.models import OneTimeCode, Token
from conductor.consent.models import Consent
from conductor.journal.models import JournalEntry
from conductor.privacy.purging import Holdings
from conductor.runtime.models import Process


def holdings() -> Holdings:
    logs = (f"{name}*" for name in (home.LOG, home.SENSITIVE_LOG, home.SERVICE_LOG))
    return Holdings(
        content=[Consent, JournalEntry, LogEntry, OneTimeCode, Process, Session],
        setup=[Group, Token, User],
        content_free=[ContentType, Permission],
        files=[*logs, home.DEBUG, f"{home.BACKUPS}/conductor-*.sqlite3*"],
        setup_files=[home.TOKENS],
        finish=_finish,
    )


def _finish(everything: bool) -> list[str]:
    if everything:
        make_groups()
    return []
