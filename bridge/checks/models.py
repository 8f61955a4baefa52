import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone

from bridge.checks.stages import StageResult, results_of
from bridge.deliveries.models import EXPLANATIONS, Delivery
from instructions.conversations.models import Conversation

NEVER_CHECKED = "never checked"


def new_nonce() -> str:
    return secrets.token_hex(16)


class SiteCheck(models.Model):
    """One check of one site. Its chat has no binding, so nothing in it can run."""

    class State(models.TextChoices):
        RUNNING = "running"
        PASSED = "passed"
        FAILED = "failed"
        STOPPED = "stopped"

    platform = models.CharField(max_length=200)
    state = models.CharField(max_length=16, choices=State.choices, default=State.RUNNING)
    results = models.JSONField(help_text="Each stage's code, which is empty until it is known.")
    conversation = models.OneToOneField(Conversation, models.SET_NULL, null=True, related_name="site_check")
    turn = models.PositiveSmallIntegerField(default=1, help_text="The message under way, from 1.")
    delivery = models.ForeignKey(Delivery, models.SET_NULL, null=True, related_name="+")
    held_for = models.CharField(max_length=200, blank=True, help_text="Why the browser holds it back.")
    due_at = models.DateTimeField(default=timezone.now, help_text="When the check stops waiting.")
    nonce = models.CharField(max_length=32, default=new_nonce, help_text="The words to be repeated.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()  # the Sites page shows it, under the permissions for sites
        constraints = [
            models.UniqueConstraint(fields=["platform"], condition=Q(state="running"), name="one_check_a_site")
        ]

    def __str__(self) -> str:
        return f"check of {self.platform}"

    @property
    def stages(self) -> list[StageResult]:
        return results_of(self.results)

    @property
    def summary(self) -> str:
        if self.state == self.State.RUNNING:
            return "being checked"
        outcome = "checked" if self.state == self.State.PASSED else f"check {self.state}"
        return f"{outcome} on {self.created_at:%Y-%m-%d}"

    @property
    def note(self) -> str:
        """What a running check waits for."""
        if self.state != self.State.RUNNING:
            return ""
        return f"Message {self.turn} is under way in a new tab. {EXPLANATIONS.get(self.held_for, '')}".strip()
