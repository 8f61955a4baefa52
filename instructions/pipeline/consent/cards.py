"""Cards: what a person decides at once. A message's waiting steps share one, and any other consent has its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Left

from conductor.consent.deciding import ALL, ONCE
from conductor.consent.models import Consent
from conductor.hooks import Hook
from conductor.text.visible import make_visible
from instructions.conversations.models import Conversation
from instructions.language.prose import prose_of
from instructions.network.models import HostQuestion
from instructions.pipeline.models import Instruction, Message

EXPLANATION_CHARACTERS = 1000
SEARCHED_CHARACTERS = 50_000
"""How much of a message is searched for its explanation."""

asking_chats: Hook[[Sequence[int]], dict[int, int]] = Hook()
"""Given consents' ids, the conversation of each one that is of a kind that the handler knows."""


@dataclass(frozen=True)
class CardChoice:
    consent: int
    """The consent that offers it. The card's others are approved once."""
    id: str
    label: str
    detail: str


@dataclass(frozen=True)
class Card:
    consents: Sequence[Consent]
    """In the order in which their steps run."""
    explanation: str = ""
    """What the model wrote around its blocks."""
    chat_name: str = ""
    """Of the chat that asks, if it has one. A consent's `origin` never holds it."""
    conversation: int | None = None

    @property
    def ids(self) -> list[int]:
        return [consent.pk for consent in self.consents]

    @property
    def choices(self) -> list[CardChoice]:
        """The ways to say yes to all of it, the usual one first."""
        offers: dict[tuple[str, str], CardChoice] = {}
        if len(self.consents) > 1:
            offers[ONCE.id, ""] = CardChoice(self.ids[0], ONCE.id, f"Approve all {len(self.consents)} steps", "")
        for consent in self.consents:
            for choice in consent.choices:
                if choice["id"] != ALL:
                    offer = CardChoice(consent.pk, choice["id"], choice["label"], choice["detail"])
                    offers.setdefault((offer.id, offer.detail), offer)
        kinds = list(dict.fromkeys(kind for kind, _ in offers))
        return sorted(offers.values(), key=lambda offer: kinds.index(offer.id))


def group(consents: QuerySet[Consent]) -> list[list[int]]:
    """The ids on each card. The oldest card is first, so that a new one never displaces one that is being read."""
    steps = Instruction.objects.filter(state=Instruction.State.WAITING).exclude(consent=None)
    places = {consent: place for consent, *place in steps.values_list("consent", "message", "block_index")}
    cards: dict[tuple[str, int], list[int]] = {}
    for pk in consents.order_by("pk").values_list("pk", flat=True):
        cards.setdefault(("message", places[pk][0]) if pk in places else ("consent", pk), []).append(pk)
    return [sorted(ids, key=lambda pk: places.get(pk, [])) for ids in cards.values()]


def load(groups: Sequence[Sequence[int]], consents: QuerySet[Consent]) -> list[Card]:
    """The cards of these groups, without any consent that has left `consents` since."""
    if not groups:
        return []
    rows = consents.in_bulk([pk for ids in groups for pk in ids])
    asked = Message.objects.filter(steps__consent__in=[ids[0] for ids in groups])
    texts = dict(asked.values_list("steps__consent", Left("raw_text", SEARCHED_CHARACTERS)))
    chats = _chats([ids[0] for ids in groups])
    named = Conversation.objects.filter(pk__in=chats.values()).values_list("pk", "given_name", "title")
    names: dict[int | None, str] = {pk: given_name or title for pk, given_name, title in named}
    cards = []
    for ids in groups:
        if consents_left := [rows[pk] for pk in ids if pk in rows]:
            chat = chats.get(ids[0])
            cards.append(Card(consents_left, _explanation(texts.get(ids[0], "")), names.get(chat, ""), chat))
    return cards


def _chats(consent_ids: Sequence[int]) -> dict[int, int]:
    steps = Message.objects.filter(steps__consent__in=consent_ids).values_list("steps__consent", "conversation")
    hosts = HostQuestion.objects.filter(consent__in=consent_ids).values_list("consent", "conversation")
    return dict([*steps, *hosts, *(pair for found in asking_chats(consent_ids) for pair in found.items())])


def _explanation(message: str) -> str:
    prose = prose_of(message).replace("\n\n", "\n")
    return make_visible(prose if len(prose) <= EXPLANATION_CHARACTERS else f"{prose[:EXPLANATION_CHARACTERS]}…")
