from django.db import models
from django.utils import timezone


class JournalEntry(models.Model):
    """One thing that happened. It has no foreign keys, so it stays when its subject is deleted."""

    created_at = models.DateTimeField("time", default=timezone.now, db_index=True)
    event = models.CharField(max_length=64)
    actor = models.CharField(max_length=200, blank=True)
    subject = models.CharField(max_length=64, blank=True)
    conversation = models.BigIntegerField(null=True, blank=True, db_index=True)
    facts = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "journal entries"
        indexes = [models.Index(fields=["event", "id"])]

    def __str__(self) -> str:
        return f"{self.event} {self.subject}"
