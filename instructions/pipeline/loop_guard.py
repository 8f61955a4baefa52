"""The loop guard: a chat that runs on too long, or keeps failing the same way, pauses for a person."""

import hashlib
import json
from collections.abc import Sequence

from django.conf import settings

from conductor.db.prepared import update
from instructions.conversations import holds
from instructions.conversations.models import SAME_FAILURES, Conversation
from instructions.pipeline.models import WENT_WRONG, Instruction, Message


def check_turn_limit(conversation: Conversation) -> None:
    if conversation.automatic_turns >= settings.TURN_LIMIT:
        holds.place(conversation.pk, "turn_limit")


def count_turn(conversation: Conversation, message: Message, steps: Sequence[Instruction]) -> None:
    """Count a message whose reply goes back into the chat."""
    digest = ""
    if message.errors or any(step.state in WENT_WRONG for step in steps):
        # The whole message counts, so that the same test failing after three different edits is no loop.
        asked = [[step.target, step.tool, step.params] for step in steps] or message.errors
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
    repeats = conversation.failures if digest == conversation.failure_digest else 0
    failures, turns = repeats + 1 if digest else 0, conversation.automatic_turns + 1
    update(conversation, {"failures": failures, "failure_digest": digest, "automatic_turns": turns})
    if conversation.failures >= SAME_FAILURES:
        holds.place(conversation.pk, "repeated_failure")
