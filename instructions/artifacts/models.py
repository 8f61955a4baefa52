import secrets

from django.db import models
from django.utils import timezone

from instructions.conversations.models import Conversation

DROPPED = "This output was dropped to make room for newer output. Run its step again if it is still needed."


def new_key() -> str:
    return secrets.token_hex(6)


class Artifact(models.Model):
    key = models.CharField(max_length=12, unique=True, default=new_key)
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    message = models.ForeignKey("instructions.Message", models.CASCADE, null=True, blank=True)
    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    data = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
    dropped_at = models.DateTimeField(null=True, blank=True, help_text="When its data made way for newer output.")

    class Meta:
        # It answers how much is stored without reading through the data, which `dropped_at` lies behind.
        indexes = [models.Index(fields=["dropped_at", "message", "size"], name="artifact_sizes")]

    def __str__(self) -> str:
        return self.name
