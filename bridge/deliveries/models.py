import uuid

from django.db import models
from django.utils import timezone

from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message

STALE = "stale"

EXPLANATIONS = {
    "draft": "The composer holds a draft of yours. Send it or clear it.",
    "busy": "The site is still answering.",
    "no_tab": "This chat is not open in any tab.",
    "no_composer": "The chat has not loaded, or no composer was found. Reload it, or set the selectors in the console.",
    "hidden": "The page does not take text while it is hidden. Show its tab.",
    "identity": "The account that is signed in is not the one that this chat was connected with.",
    "login": "The site wants you to sign in.",
    "challenge": "The site shows a security check.",
    "usage_limit": "The site's usage limit is reached.",
    "upload_failed": "The site did not take the attachment.",
    "not_inserted": "The page's composer did not take the whole text. Retry, or copy it and send it yourself.",
    "not_accepted": "The page did nothing when Send was pressed. Retry, or copy it and send it yourself.",
    "rejected": "The site refused the turn.",
    "too_long": "The site refused the turn as too long.",
    "storage_full": "The browser's storage is full, so the send could not be recorded first.",
    "no_receipt": "The browser was offered it many times and never answered.",
    STALE: "You moved on in this chat before it was sent. Retry to send it anyway.",
}


class Delivery(models.Model):
    """One turn to be typed into a chat."""

    class State(models.TextChoices):
        QUEUED = "queued"
        OFFERED = "offered"
        HELD = "held"
        SENT = "sent"
        FAILED = "failed"
        UNCERTAIN = "uncertain"
        DROPPED = "dropped"

    key = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Its id, as browsers and scripts know it.")
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    message = models.ForeignKey(Message, models.CASCADE, null=True, blank=True, help_text="What it replies to.")
    body = models.TextField()
    attachments = models.JSONField(default=list)
    text_only_body = models.TextField(blank=True, help_text="What is typed instead when an upload fails.")
    opens_tab = models.BooleanField(default=False)
    model = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=16, choices=State.choices, default=State.QUEUED)
    reason = models.CharField(max_length=200, blank=True)
    withheld = models.BooleanField(default=False, help_text="It is out of the queue until a person retries it.")
    confirmed = models.BooleanField(default=False, help_text="A person has said that it is not in the chat.")
    attempt = models.PositiveIntegerField(default=0)
    unanswered = models.PositiveIntegerField(default=0, help_text="Offers since the last receipt.")
    connection = models.CharField(max_length=32, blank=True, help_text="The socket that it was last offered to.")
    sole_browser = models.BigIntegerField(null=True, blank=True, help_text="The one that has had every offer, if any.")
    turn_id = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    sent_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["state", "conversation"])]

    def __str__(self) -> str:
        return self.marker

    @property
    def marker(self) -> str:
        return f"[baa:{self.key.hex[:8]}]"

    @property
    def text(self) -> str:
        return f"{self.marker} {self.body}"

    @property
    def explanation(self) -> str:
        if self.state == self.State.UNCERTAIN:
            return f"It may or may not have been sent. Look for {self.marker} in the chat, then retry or mark it sent."
        return EXPLANATIONS.get(self.reason, self.reason.replace("_", " "))


IN_FLIGHT = (Delivery.State.QUEUED, Delivery.State.OFFERED, Delivery.State.HELD)
UNSENT = (*IN_FLIGHT, Delivery.State.FAILED, Delivery.State.UNCERTAIN)
