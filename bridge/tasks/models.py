import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from bridge.rounds.models import Batch, Fallible, Round, TextState
from instructions.workspaces.models import Workspace


class Task(Fallible):
    """One task in the pool. It has its own copy of the answer, which later tasks may need once the round is erased."""

    class State(models.TextChoices):
        QUEUED = "queued"
        BLOCKED = "blocked"  # it comes after a task that has failed or was killed
        RUNNING = "running"
        ANSWERED = "answered"
        FAILED = "failed"
        KILLED = "killed"

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    name = models.CharField(max_length=100, blank=True)
    state = models.CharField(max_length=16, choices=State.choices, default=State.QUEUED, db_index=True)
    text_state = models.CharField(max_length=16, choices=TextState.choices, default=TextState.UNCOLLECTED)
    task = models.TextField(blank=True)
    after = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="before")
    group = models.UUIDField(db_index=True, help_text="Shared by the tasks that were added in one request.")
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="tasks", help_text="Holds the consent to send it.")
    token = models.ForeignKey("conductor.Token", models.SET_NULL, null=True, blank=True, related_name="+")
    idempotency_key = models.CharField(max_length=210, blank=True)
    digest = models.CharField(max_length=64, blank=True)

    # The role as the consent showed it.
    role = models.CharField(max_length=200)
    role_instructions = models.TextField(blank=True)
    members = models.JSONField(default=list)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True, related_name="+")

    round = models.ForeignKey(Round, models.SET_NULL, null=True, blank=True, related_name="+")
    retries = models.PositiveIntegerField(default=0)
    was_offered = models.BooleanField(default=False, help_text="A site has had it, or may have.")
    reply = models.TextField(blank=True)
    platform = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    collected_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["idempotency_key"], condition=~Q(idempotency_key=""), name="one_task_a_key")
        ]
        indexes = [models.Index(fields=["text_state", "collected_at"], name="tasks_to_erase")]

    def __str__(self) -> str:
        return self.name or self.key.hex[:8]


UNSTARTED = (Task.State.QUEUED, Task.State.BLOCKED)
UNFINISHED = (*UNSTARTED, Task.State.RUNNING)
UNANSWERED = (Task.State.FAILED, Task.State.KILLED)
TEXT_FIELDS = ("task", "role_instructions", "reply")
