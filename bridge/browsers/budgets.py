"""A site's budget: how many characters one turn may have there."""

from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.db.models import Q

from bridge.browsers.definitions import LEAST_BUDGET
from bridge.browsers.models import Site
from conductor.db.shortcuts import atomic
from conductor.runtime.transitions import record_change

LONG_TURNS = "long_turns"
"""The feature of a browser that checks how much of a turn the site took."""
SAFE = 8000
"""Under every limit that is known."""
FALLBACKS = (48_000, 24_000, 12_000, SAFE, 4000, LEAST_BUDGET)
"""What is tried, in turn, when nothing shows how much a site takes."""


@dataclass(frozen=True)
class Budget:
    characters: int
    source: Literal["operator", "learned", "default"]
    learned_characters: int | None
    """What a refused or cut turn led to, if that is lower than the budget would otherwise be."""

    @property
    def text(self) -> str:
        limit = f"A turn holds up to {self.characters:,} characters"
        if self.source == "learned":
            return f"{limit}, since the site refused or cut a longer one. Reset that if your plan has changed."
        if self.source == "default":
            return f"{limit}."
        if self.learned_characters:
            return (
                f"{limit}, as the operator has set. But the site seems to take only "
                f"{self.learned_characters:,}, so lower or clear that setting."
            )
        return f"{limit}, as the operator has set."


def budget_of(site: Site, *, long_turns: bool) -> Budget:
    usual = (long_turns and site.defined.get("budget_characters")) or settings.TYPED_CHARACTERS
    learned = site.learned_characters
    if learned and learned >= (site.typed_characters or usual):
        learned = None
    if site.typed_characters:
        return Budget(site.typed_characters, "operator", learned)
    return Budget(learned, "learned", learned) if learned and long_turns else Budget(usual, "default", learned)


def budget_below(length: int, taken: int | None) -> int | None:
    """The budget to try once a site has not taken a turn of this length, or has taken only so much of it.

    None when even the least budget would not help.
    """
    if taken is not None and taken < length:
        return taken - taken % 500 if taken >= LEAST_BUDGET else None
    # A budget just under the length would most likely be refused as well.
    most = max(length * 0.8, SAFE) if length > SAFE else length * 0.8
    return next((budget for budget in FALLBACKS if budget <= most), None)


@atomic
def lower_budget(platform: str, length: int, taken: int | None, *, actor: str) -> int | None:
    """Remember that the site did not take a turn whole. Return the lowest budget that is known, or None as above."""
    if (characters := budget_below(length, taken)) is None:
        return None
    site, _ = Site.objects.get_or_create(platform=platform)
    higher = Q(learned_characters=None) | Q(learned_characters__gt=characters)
    if Site.objects.filter(higher, pk=site.pk).update(learned_characters=characters):
        record_change("site.budget_lowered", site, actor=actor, platform=platform, characters=characters)
    return min(characters, site.learned_characters or characters)


@atomic
def reset_budget(platform: str, to: int | None = None, *, actor: str) -> None:
    """Forget what was learned, or go back `to` a higher figure that was learned earlier. The operator's stays."""
    lowered = Q(learned_characters__lt=to) if to else Q(learned_characters__isnull=False)
    if Site.objects.filter(lowered, platform=platform).update(learned_characters=to):
        record_change("site.budget_reset", actor=actor, platform=platform, characters=to)
