from django.db import models
from django.db.models import Q
from django.utils import timezone

from conductor.consent.models import Consent
from conductor.runtime.models import Process
from instructions.conversations.models import Conversation
from instructions.language import Call
from instructions.pipeline.errors import StepError
from instructions.tools.base import Uses, paths_in
from instructions.workspaces.models import Workspace


class Message(models.Model):
    """One final assistant message."""

    class State(models.TextChoices):
        IGNORED = "ignored"
        REJECTED = "rejected"
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"

    class Source(models.TextChoices):
        BROWSER = "browser"
        API = "api"
        MCP = "mcp"

    class Via(models.TextChoices):
        STREAM = "stream"
        DOM = "dom"
        HISTORY = "history"
        DELAYED = "delayed"

    conversation = models.ForeignKey(Conversation, models.CASCADE)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True)
    token = models.ForeignKey(
        "conductor.Token", models.SET_NULL, null=True, blank=True, db_index=False, related_name="+"
    )
    source = models.CharField(max_length=16, choices=Source.choices)
    site_id = models.CharField(max_length=200, blank=True, help_text="The conversation id that it came with.")
    assistant_message_id = models.CharField(max_length=200)
    raw_text = models.TextField(blank=True, help_text="Not stored for a conversation that is not bound.")
    via = models.CharField(max_length=16, choices=Via.choices, default=Via.STREAM)
    model = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=16, choices=State.choices)
    errors = models.JSONField(default=list)
    continued = models.BooleanField(default=False, help_text="Its first blocks came earlier, under the same id.")
    rewound = models.BooleanField(default=False, help_text="It replaces an answer that had changed something.")
    stale = models.BooleanField(default=False, help_text="The person moved on before it was finished.")
    typed_characters = models.PositiveIntegerField(help_text="How long its reply may be.")
    reply = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    settled_at = models.DateTimeField(null=True, blank=True, help_text="When it left its conversation's queue.")

    class Meta:
        permissions = [("steer_message", "Can run, cancel, undo, pause and resume")]
        indexes = [models.Index(fields=["conversation", "id"], condition=Q(settled_at=None), name="unsettled_messages")]

    def __str__(self) -> str:
        return f"message {self.pk}"

    @property
    def over_mcp(self) -> bool:
        """It is one call of a tool, by a client that writes no blocks."""
        return self.source == Message.Source.MCP

    def same_answer(self) -> "models.QuerySet[Message]":
        """Every row of this answer, which has several when it was continued under its id."""
        return Message.objects.filter(conversation=self.conversation_id, assistant_message_id=self.assistant_message_id)


def topic_of(message_id: int) -> str:
    """The wake-up for a change of the message's state."""
    return f"message.{message_id}"


class Instruction(models.Model):
    """A step: the carrying out of one instruction. The model's name is fixed by its permissions and its pages."""

    class State(models.TextChoices):
        WAITING = "waiting"
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        DENIED = "denied"
        SKIPPED = "skipped"
        INTERRUPTED = "interrupted"

    message = models.ForeignKey(Message, models.CASCADE, related_name="steps")
    block_index = models.PositiveSmallIntegerField()
    target = models.CharField(max_length=200)
    tool = models.CharField(max_length=200)
    params = models.JSONField()
    declared_uses = models.JSONField(default=dict)
    """Its tool's `Uses`, as they were at ingest."""
    dedupe_key = models.CharField(max_length=64)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True, help_text="Where it runs.")
    node = models.CharField(max_length=64)
    state = models.CharField(max_length=16, choices=State.choices)
    changes = models.BooleanField(help_text="Whether it may change anything.")
    looks = models.BooleanField(default=False)
    """Its command reads as a look, so it is not skipped after a failure, even if nothing stops it from writing."""
    decision = models.TextField(help_text="What policy said, and by which rule.")
    consent = models.ForeignKey(Consent, models.SET_NULL, null=True, blank=True, related_name="+")
    fingerprint = models.CharField(max_length=200, blank=True, help_text="The file as the person was shown it.")
    allows_typing = models.BooleanField(default=False, help_text="Its approval also covers input to its job.")
    checkpoint_error = models.TextField(blank=True, help_text="Why it cannot be undone.")
    process = models.ForeignKey(Process, models.SET_NULL, null=True, blank=True, related_name="+")
    cancelled = models.BooleanField(default=False)
    result = models.TextField(blank=True, help_text="Masked. Of a long one, the head and tail; `output` is the whole.")
    output_so_far = models.TextField(blank=True, help_text="Masked. The end of its output, while it runs.")
    result_characters = models.PositiveIntegerField(default=0)
    output = models.JSONField(null=True, blank=True, help_text="The manifest of the artifact with the whole result.")
    attachments = models.JSONField(default=list, help_text="Manifests of the files that the tool returned.")
    error_code = models.CharField(max_length=32, blank=True)
    """The name of a `StepError`, when Conductor itself ended the step."""
    error = models.TextField(blank=True)
    """The detail that goes with the code or, without one, the whole error. Show `error_text`."""
    dispatched_at = models.DateTimeField(null=True, blank=True, help_text="When it was last handed to the worker.")
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["message_id", "block_index"]
        indexes = [models.Index(fields=["state", "finished_at"])]

    def __str__(self) -> str:
        return f"@{self.target}::{self.tool}"

    @property
    def call(self) -> Call:
        return Call(self.block_index, self.target, self.tool, self.params)

    @property
    def uses(self) -> Uses:
        return Uses(**self.declared_uses)

    @property
    def writes(self) -> list[str]:
        return paths_in(self.params, self.uses.writes)

    @property
    def error_text(self) -> str:
        return StepError[self.error_code].words.format(self.error) if self.error_code else self.error


UNSTARTED = (Instruction.State.WAITING, Instruction.State.QUEUED)
UNFINISHED = (*UNSTARTED, Instruction.State.RUNNING)
WENT_WRONG = (Instruction.State.FAILED, Instruction.State.DENIED, Instruction.State.INTERRUPTED)


class StepWords(models.Model):
    """What a search compares. It has a table of its own, so that a search does not read past every step's output."""

    step = models.OneToOneField(Instruction, models.CASCADE, primary_key=True, related_name="words")
    folded = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"words of step {self.pk}"


class SeenFile(models.Model):
    """A file as a chat last read or wrote it. `Seen` explains the fields."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    path = models.TextField()
    digest = models.CharField(max_length=64)
    outdated = models.BooleanField(default=False)
    newer_digest = models.CharField(max_length=64, blank=True)
    unread_lines = models.JSONField(default=list)
    seen_at = models.DateTimeField()
    content = models.BinaryField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["conversation", "workspace", "seen_at"])]

    def __str__(self) -> str:
        return self.path


class DedupeKey(models.Model):
    """Proof that a message, an instruction or a turn has been seen. It holds only hashes, and is never pruned."""

    key = models.CharField(max_length=64, primary_key=True)
    loose_key = models.CharField(max_length=64, help_text="The same, with an empty conversation id.")
    message = models.BigIntegerField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["loose_key"])]

    def __str__(self) -> str:
        return self.key
