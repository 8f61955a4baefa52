"""Rounds, and the threads, cycles, batches and councils that they belong to."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from bridge.deliveries.models import Delivery
from bridge.rounds.errors import describe_error
from conductor.consent.models import Consent
from instructions.conversations.models import AccountMatch, Conversation
from instructions.pipeline.models import Instruction, Message
from instructions.workspaces.models import Workspace


class Thread(models.Model):
    """A host's name for one conversation. That conversation has no binding until a person lets it be opened."""

    name = models.CharField(max_length=200, unique=True)
    conversation = models.OneToOneField(Conversation, models.CASCADE)
    caller = models.ForeignKey(
        Conversation, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The chat that consults it."
    )
    taught = models.ForeignKey(
        Workspace, models.SET_NULL, null=True, blank=True, help_text="The workspace whose primer it has been sent."
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Fallible(models.Model):
    error_code = models.CharField(max_length=32, blank=True)
    error_detail = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def error(self) -> str:
        return describe_error(self.error_code, self.error_detail)


class Cycle(Fallible):
    """A chat and a host's agent taking turns. Its text is that of its rounds."""

    class State(models.TextChoices):
        ASKING = "asking"
        READY = "ready"
        DISPATCHED = "dispatched"
        DONE = "done"
        LIMIT = "limit"
        STOPPED = "stopped"
        FAILED = "failed"

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    thread = models.CharField(max_length=200, db_index=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    state = models.CharField(max_length=16, choices=State.choices, default=State.ASKING)
    number = models.PositiveIntegerField("rounds so far", default=1)
    max_rounds = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"cycle {self.key.hex[:8]}"


CYCLING = (Cycle.State.ASKING, Cycle.State.READY, Cycle.State.DISPATCHED)


class Batch(Fallible):
    """Rounds that one consent covers."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ALLOWED = "allowed"
        REFUSED = "refused"

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    state = models.CharField(max_length=16, choices=State.choices, default=State.WAITING)
    consent = models.ForeignKey(Consent, models.SET_NULL, null=True, blank=True, related_name="+")
    actor = models.CharField(max_length=255)
    host = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"batch {self.key.hex[:8]}"


class Council(Fallible):
    """Several chats that answer one task. Its text is that of its rounds."""

    class State(models.TextChoices):
        """The first three are also the stages that its rounds belong to."""

        ANSWERING = "answering"
        REVIEWING = "reviewing"
        SUMMARISING = "summarising"
        ANSWERED = "answered"
        FAILED = "failed"
        KILLED = "killed"

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    state = models.CharField(max_length=16, choices=State.choices, default=State.ANSWERING, db_index=True)
    review = models.BooleanField(default=False)
    late_seconds = models.FloatField()
    heard_seats = models.JSONField(default=list, help_text="The members that answered in time.")
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, blank=True, related_name="+")
    step = models.ForeignKey(Instruction, models.SET_NULL, null=True, blank=True, help_text="The block that asked.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"council {self.key.hex[:8]}"


SITTING = (Council.State.ANSWERING, Council.State.REVIEWING, Council.State.SUMMARISING)


class Wall(models.Model):
    """The login wall, security check or usage limit at which a site last turned a role's round away."""

    platform = models.CharField(max_length=200, unique=True)
    reason = models.CharField(max_length=32)
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.reason} on {self.platform}"


class AnswerState(models.TextChoices):
    """What becomes of an answer to a round's turn. The three doubts are also the codes that the round fails with."""

    EXPECTED = "expected"
    # In doubt: the round is `sent`, and fails soon unless the browser finds the answer in the chat.
    INCOMPLETE = "incomplete"
    OVERDUE = "no_answer"
    TAKEN_OVER = "person_took_over"  # the person has written since, so only a message that names the turn counts
    # The round has ended. If its answer still comes, the blocks in it must not run.
    UNWANTED = "unwanted"
    UNWANTED_TAKEN_OVER = "unwanted_taken_over"
    CLOSED = "closed"


class TextState(models.TextChoices):
    UNCOLLECTED = "uncollected"
    COLLECTED = "collected"  # the caller has had the outcome, so the text is erased after a while
    ERASED = "erased"


class Round(Fallible):
    """One task put to a chat, and its answer."""

    class State(models.TextChoices):
        """REST also shows `blocked`. That is never stored: `status.py` works it out from holds and deliveries."""

        WAITING = "waiting"
        SENDING = "sending"
        SENT = "sent"
        ANSWERED = "answered"
        FAILED = "failed"
        KILLED = "killed"

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    thread = models.CharField(max_length=200, db_index=True, help_text="The name that it was asked under.")
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, blank=True, related_name="rounds")
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, blank=True, related_name="rounds")
    step = models.ForeignKey(
        Instruction, models.SET_NULL, null=True, blank=True, related_name="rounds", help_text="The block that asked."
    )
    state = models.CharField(max_length=16, choices=State.choices, default=State.WAITING, db_index=True)
    answer_state = models.CharField(max_length=32, choices=AnswerState.choices, default=AnswerState.EXPECTED)
    text_state = models.CharField(max_length=16, choices=TextState.choices, default=TextState.UNCOLLECTED)

    task = models.TextField(blank=True)
    context = models.TextField(blank=True)
    attachments = models.JSONField(default=list, help_text="Manifests of the files that it uploads.")
    paths = models.JSONField(default=list, help_text="Where the host read each file, or an empty string.")
    bundle = models.TextField(blank=True, help_text="Text files, or other chats' answers: typed, or one upload.")
    bundled = models.JSONField(default=list, help_text="The name, size and path of each file in the bundle.")
    requested_model = models.CharField(max_length=200, blank=True)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True, help_text="What it asks to open.")
    host = models.CharField(max_length=200, blank=True)
    folder = models.TextField(blank=True)
    actor = models.CharField(max_length=255)
    token = models.ForeignKey("conductor.Token", models.SET_NULL, null=True, blank=True, related_name="+")
    idempotency_key = models.CharField(max_length=200, blank=True)
    task_digest = models.CharField(max_length=64, blank=True)

    # The role as it was when the round was asked, since that is what the person agreed to.
    role = models.CharField(max_length=200, blank=True)
    role_instructions = models.TextField(blank=True)
    members = models.JSONField(default=list)
    passed_over = models.JSONField(default=list, help_text="Each site that turned it away, and its reason.")
    is_permitted = models.BooleanField(default=False, help_text="Its consent holds for every member.")
    has_member = models.BooleanField(default=False)
    was_cut = models.BooleanField(default=False, help_text="A site has had the start of its task.")

    council = models.ForeignKey(Council, models.CASCADE, null=True, blank=True, related_name="rounds")
    stage = models.CharField(max_length=16, blank=True)
    seat = models.PositiveIntegerField(default=0, help_text="Its member's number in the council, from 1.")
    shown_seats = models.JSONField(default=list, help_text="Whose answers a review sees as A, B and so on.")

    consent = models.ForeignKey(Consent, models.SET_NULL, null=True, blank=True, related_name="+")
    delivery = models.ForeignKey(Delivery, models.SET_NULL, null=True, blank=True, help_text="Its envelope.")
    message = models.ForeignKey(
        Message, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The latest reply with blocks."
    )
    messages = models.ManyToManyField(Message, blank=True, related_name="rounds", help_text="Every reply that it got.")

    connection = models.CharField(max_length=32, blank=True, help_text="The socket that watches for the answer.")
    look_at = models.DateTimeField(null=True, blank=True, help_text="When the browser is next asked for the answer.")
    looks = models.PositiveIntegerField(default=0)  # how often it has been asked, which spaces and limits the looks
    recoveries = models.PositiveIntegerField(default=0)
    deadline_at = models.DateTimeField(null=True, blank=True)

    reply = models.TextField(blank=True)
    via = models.CharField(max_length=16, blank=True)
    model = models.CharField(max_length=200, blank=True)
    identity = models.CharField(max_length=16, choices=AccountMatch.choices, default=AccountMatch.UNKNOWN)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    changed_at = models.DateTimeField(default=timezone.now)
    collected_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key"], condition=~Q(idempotency_key=""), name="one_round_a_key"
            )
        ]
        indexes = [models.Index(fields=["text_state", "collected_at"], name="rounds_to_erase")]

    def __str__(self) -> str:
        return f"round {self.key.hex[:8]}"

    @property
    def lacks_member(self) -> bool:
        return bool(self.role) and not self.has_member

    def turn(self) -> Delivery | None:
        """The delivery that the chat is to answer next: the task, or else the results of its latest blocks."""
        if self.message_id:
            return Delivery.objects.filter(message=self.message_id).order_by("pk").last()
        return Delivery.objects.filter(pk=self.delivery_id).first() if self.delivery_id else None


STARTED = (Round.State.SENDING, Round.State.SENT)
ACTIVE = (Round.State.WAITING, *STARTED)
UNWANTED = (AnswerState.UNWANTED, AnswerState.UNWANTED_TAKEN_OVER)
TAKEN_OVER = (AnswerState.TAKEN_OVER, AnswerState.UNWANTED_TAKEN_OVER)
TEXT_FIELDS = ("task", "context", "bundle", "reply")


class Orphan(models.Model):
    """A conversation that a round has, or may have, created on a site, and whose id never came back."""

    class State(models.TextChoices):
        OPEN = "open"
        ADOPTED = "adopted"
        DISMISSED = "dismissed"
        FOUND = "found"

    round = models.OneToOneField(Round, models.CASCADE)
    state = models.CharField(max_length=16, choices=State.choices, default=State.OPEN, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"orphan {self.pk}"


class HostRule(models.Model):
    """Lets one host, working in one folder, open conversations and upload that folder's files without asking."""

    host = models.CharField(max_length=200)
    folder = models.TextField(help_text="An absolute path. Likely secrets inside it still ask.")
    opens_workspace = models.BooleanField(default=False, help_text="Also let a chat read a workspace in the folder.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return f"{self.host} in {self.folder}"
