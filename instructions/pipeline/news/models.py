from django.db import models

from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message, SeenFile
from instructions.tools.jobs.models import Job


class NewsItem(models.Model):
    """One thing to tell a chat's model. It is spent only when a reply that holds it has been sent."""

    class Kind(models.TextChoices):
        UNDONE = "undone"
        REDONE = "redone"
        JOB_ENDED = "job_ended"
        FILE_CHANGED = "file_changed"
        FILE_GONE = "file_gone"
        UNANSWERED = "unanswered"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind.choices)
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    """The one that was undone, redone or left without a reply."""
    paths = models.JSONField(default=list)
    """The first of the files that an undo or a redo changed."""
    path_count = models.PositiveIntegerField(default=0)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    file = models.OneToOneField(SeenFile, models.CASCADE, null=True, related_name="news")
    digest = models.CharField(max_length=64, blank=True)
    """The version of the file that the chat knew."""
    told_in = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    """The message whose reply holds it, until that is known to have been sent."""
    is_spent = models.BooleanField(default=False)
    """A spent item stays, so that the same thing is not noted again."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.kind} in {self.conversation}"
