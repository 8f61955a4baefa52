from django.db import models
from django.utils import timezone


class Consent(models.Model):
    """A question about one exact action. `deciding.kinds` says what the answer does, for each `kind`."""

    class State(models.TextChoices):
        PENDING = "pending"
        GRANTED = "granted"
        USED = "used"
        DENIED = "denied"
        EXPIRED = "expired"
        CANCELLED = "cancelled"
        LAPSED = "lapsed"

    class Format(models.TextChoices):
        COMMAND = "command"
        DIFF = "diff"
        TEXT = "text"

    kind = models.CharField(max_length=32)
    subject = models.CharField(max_length=64, help_text="The id of the row that waits for the answer.")
    digest = models.CharField(max_length=64, help_text="A hash of the exact action. A grant covers nothing else.")
    state = models.CharField(max_length=16, choices=State.choices, default=State.PENDING)
    title = models.TextField()
    detail = models.TextField(blank=True)
    format = models.CharField(max_length=16, choices=Format.choices, default=Format.TEXT)
    reason = models.TextField(blank=True, help_text="The rule or mode that asked.")
    origin = models.TextField(blank=True, help_text="The conversation or host that it comes from.")
    choices = models.JSONField(default=list, help_text="The ways to say yes, each with id, label and detail.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=255, blank=True)
    note = models.TextField(blank=True, help_text="The person's reason for a denial, which goes to the model.")

    class Meta:
        permissions = [
            ("decide_consent", "Can approve and deny"),
            ("widen_consent", "Can approve for more than this once"),
        ]
        indexes = [models.Index(fields=["state", "expires_at"]), models.Index(fields=["kind", "subject"])]

    def __str__(self) -> str:
        return self.title
