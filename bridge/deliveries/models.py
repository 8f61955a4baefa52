import uuid

from django.db import models
from django.utils import timezone

from bridge.browsers.definitions import LEAST_BUDGET
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message

STALE = "stale"
TOO_LONG = "too_long"
UPLOAD_FAILED = "upload_failed"
UNKNOWN_SITE = "unknown_site"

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
    UPLOAD_FAILED: "The site did not take the attachment.",
    "not_inserted": "The page's composer did not take the whole text.",
    "not_accepted": "The page did nothing when Send was pressed.",
    "rejected": "The site refused the turn.",
    TOO_LONG: "The site refused the turn as too long.",
    "storage_full": "The browser's storage is full, so the send could not be recorded first.",
    "no_receipt": "The browser was offered it many times and never answered.",
    UNKNOWN_SITE: "The browser does not have this site.",
    STALE: "You moved on in this chat before it was sent.",
}
RETRY_ADVICE = {
    "not_inserted": "Retry, or copy it and send it yourself.",
    "not_accepted": "Retry, or copy it and send it yourself.",
    STALE: "Retry to send it anyway.",
}


class Verdict(models.TextChoices):
    """How a site's turn request held the text that was typed for it."""

    EXACT = "exact", "exactly as typed"
    PADDED = "padded", "with invisible characters added"
    ESCAPED = "escaped", "as escaped Markdown"
    CUT = "cut", "cut short"
    ALTERED = "altered", "with its text changed"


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
    verdict = models.CharField(max_length=16, choices=Verdict.choices, blank=True)
    learned_before = models.PositiveIntegerField(
        null=True, blank=True, help_text="The site's learned budget before it refused this turn."
    )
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
        if self.state == self.State.SENT and self.verdict not in ("", Verdict.EXACT):
            return f"The site sent it {self.get_verdict_display()}."
        if self.state == self.State.FAILED and self.reason == TOO_LONG and self.message_id:
            return f"{self.cause} It is short, so the chat may be full. Continue in a new chat."
        return f"{self.cause} {RETRY_ADVICE[self.reason]}" if self.reason in RETRY_ADVICE else self.cause

    @property
    def cause(self) -> str:
        """Why it has not been sent, with no advice to retry it."""
        return EXPLANATIONS.get(self.reason, self.reason.replace("_", " "))


class Alteration(models.Model):
    """A turn that the site did not send as it was typed: a delivery's, or the person's own with the primer in it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE)
    turn_id = models.CharField(max_length=200)
    verdict = models.CharField(max_length=16, choices=Verdict.choices)
    taken_characters = models.PositiveIntegerField(null=True, help_text="How much of a cut turn the site sent.")
    rest_key = models.CharField(max_length=12, blank=True, help_text="The artifact that holds what was cut off.")
    is_told = models.BooleanField(default=False, help_text="A later turn tells the model of it.")
    told_in = models.ForeignKey(Delivery, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["conversation", "turn_id"], name="one_alteration_a_turn")]

    def __str__(self) -> str:
        return f"{self.verdict} turn in {self.conversation}"

    @property
    def warning(self) -> str:
        remedy = "the extension now inserts text another way"
        if self.verdict == Verdict.CUT and (self.taken_characters or 0) >= LEAST_BUDGET:
            remedy = "Conductor has noted how much the site takes"
        return (
            f"A turn was sent {self.get_verdict_display()} in {self.conversation}. The next reply tells the model, "
            f"and {remedy}."
        )


IN_FLIGHT = (Delivery.State.QUEUED, Delivery.State.OFFERED, Delivery.State.HELD)
UNSENT = (*IN_FLIGHT, Delivery.State.FAILED, Delivery.State.UNCERTAIN)
