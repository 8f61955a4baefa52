import secrets

from django.db import models
from django.utils import timezone

from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message


def new_handle() -> str:
    return secrets.token_hex(8)


class CallSession(models.Model):
    """A conversation whose messages are tool calls, and whose they are."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="call_session")
    owner = models.CharField(max_length=64, db_index=True)
    """A hash that stands for a grant, or for a local client in one workspace."""
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"calls of conversation {self.pk}"


class ToolCall(models.Model):
    """What is needed to find a call's message again: by its handle, or for an equal call."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    session = models.ForeignKey(CallSession, models.CASCADE, related_name="+")
    handle = models.CharField(max_length=16, unique=True, default=new_handle)
    digest = models.CharField(max_length=64, db_index=True)
    """A hash of the tool and its arguments."""
    key_digest = models.CharField(max_length=64, blank=True, db_index=True)
    """A hash of its idempotency key, if it has one."""
    collected_at = models.DateTimeField(null=True, blank=True)
    """When its result was first handed to a client that still seemed to be listening."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"call in message {self.pk}"
