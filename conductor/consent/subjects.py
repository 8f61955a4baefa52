"""What a consent is about, in the few facts that the journal may keep."""

from conductor.consent.models import Consent
from conductor.hooks import Hook
from conductor.journal.facts import Fact

described: Hook[[Consent], dict[str, Fact]] = Hook()
"""Facts about a consent's subject, for the journal. A handler returns none for another kind's."""


def facts_about(consent: Consent) -> dict[str, Fact]:
    return {"kind": consent.kind} | {name: fact for facts in described(consent) for name, fact in facts.items()}
