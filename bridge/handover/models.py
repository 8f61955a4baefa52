from django.db import models
from django.utils import timezone

from bridge.browsers.models import Browser
from instructions.conversations.models import Binding, Conversation


class HandoverRequest(models.Model):
    """Asks a browser to open a new chat for this binding. It goes with the binding, and so ends at the handover."""

    binding = models.OneToOneField(Binding, models.CASCADE, related_name="+")
    browser = models.ForeignKey(Browser, models.CASCADE, related_name="+")
    platform = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"new chat on {self.platform} for {self.binding}"


class Handover(models.Model):
    """The link from a chat to the one whose work it took over."""

    source = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    successor = models.OneToOneField(Conversation, models.CASCADE, related_name="+")
    unanswered = models.JSONField(default=list)
    """The ids of the source's messages whose replies its model had yet to act on. Disconnecting it dropped those."""
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"handover of {self.source}"
