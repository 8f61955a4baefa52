"""Where Django finds the models of this app's subjects."""

from conductor.access.models import OneTimeCode, Token
from conductor.consent.models import Consent
from conductor.journal.models import JournalEntry
from conductor.runtime.models import Process

__all__ = ["Consent", "JournalEntry", "OneTimeCode", "Process", "Token"]
