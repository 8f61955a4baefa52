"""What a chat has spent: the site's rationed messages, and the characters that fill the model's context."""

from dataclasses import dataclass

from django.db.models import Count, Sum
from django.db.models.functions import Length

from bridge.deliveries.models import Delivery
from conductor.text.counting import counted
from instructions.pipeline.models import Message

LONG_MESSAGES = 100
LONG_CHARACTERS = 300_000
"""Some 80,000 tokens. The sites publish no one limit, so this is an estimate of where a model starts to forget."""
MOST_COUNTED = 1000
"""The popup asks after every step, so only a chat's latest messages and replies are counted."""


@dataclass(frozen=True)
class Cost:
    messages: int
    """The model's answers, each of which took one of the person's messages."""
    characters: int
    """In those answers and in the turns that Conductor sent. What the person writes never reaches the server."""

    @property
    def is_long(self) -> bool:
        return self.messages >= LONG_MESSAGES or self.characters >= LONG_CHARACTERS

    @property
    def text(self) -> str:
        more = "at least " if self.messages >= MOST_COUNTED else ""
        return f"Spent so far: {more}{counted(self.messages, 'message')} and {counted(self.characters, 'character')}."

    @property
    def warning(self) -> str:
        if not self.is_long:
            return ""
        return (
            "This chat has grown long. The model may forget its start, and the site may end it. Continue in a new chat."
        )


def cost_of(conversation_id: int) -> Cost:
    answers = Message.objects.filter(conversation=conversation_id, source=Message.Source.BROWSER, continued=False)
    turns = Delivery.objects.filter(conversation=conversation_id, state=Delivery.State.SENT)
    heard = answers.order_by("-pk")[:MOST_COUNTED].aggregate(count=Count("pk"), size=Sum(Length("raw_text"), default=0))
    typed = turns.order_by("-pk")[:MOST_COUNTED].aggregate(size=Sum(Length("body"), default=0))
    return Cost(heard["count"], heard["size"] + typed["size"])
