import os
from collections.abc import Sequence
from itertools import pairwise

from django.db import models
from django.db.models import Q

from conductor.text.encodings import printable
from conductor.text.folding import fold
from instructions.undo.reasons import Reason
from instructions.undo.versions import Difference, Version

FOLDER = "folder"
"""The kind of a change that made or removed a folder. Undo needs these, and nobody is shown them."""


class Checkpoint(models.Model):
    """What one step changed."""

    instruction = models.OneToOneField("instructions.Instruction", models.CASCADE)
    snapshot = models.CharField(max_length=40, blank=True)
    """While a command runs, and after a crash: the snapshot up to which its changes have been recorded."""
    change_count = models.PositiveIntegerField(default=0)
    gap = models.TextField(blank=True, help_text="What it lacks, as the model was told.")
    data_folder = models.CharField(max_length=32, blank=True, help_text="The id of the one that holds the snapshots.")
    undone_at = models.DateTimeField(null=True, blank=True)
    # These three are as 0.1.0 wrote them. `converting` turns them into changes, and then empties `before`.
    before = models.CharField(max_length=200, blank=True)
    after = models.CharField(max_length=200, blank=True)
    changes = models.JSONField(default=list)

    class Meta:
        indexes = [models.Index(fields=["snapshot"])]

    def __str__(self) -> str:
        return f"{self.change_count} changed"


class _Shown(models.Manager["Change"]):
    def get_queryset(self) -> models.QuerySet["Change"]:
        return super().get_queryset().exclude(kind=FOLDER)


class Change(models.Model):
    """One path that a step changed, and what undo has made of that. Versions are stored as lists."""

    class State(models.TextChoices):
        APPLIED = "applied"
        UNDOING = "undoing"
        UNDONE = "undone"
        REDOING = "redoing"
        KEPT = "kept"
        LOST = "lost"

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE, related_name="files")
    path = models.TextField(help_text="As it is shown.")
    folded_path = models.TextField(default="", help_text="As a search compares it.")
    raw_path = models.BinaryField(default=b"")
    kind = models.CharField(max_length=16)
    old = models.JSONField(default=list)
    new = models.JSONField(default=list, null=True, help_text="Null while a file tool runs, and after a crash.")
    doubt = models.CharField(max_length=16, blank=True, help_text="Why it may be someone else's.")
    state = models.CharField(max_length=16, choices=State.choices, default=State.APPLIED)
    reason = models.CharField(max_length=16, blank=True, help_text="Why the last undo or redo left it.")
    displaced = models.JSONField(null=True, blank=True, help_text="What undo took away, and redo brings back.")
    kept_bytes = models.BigIntegerField(default=0)

    objects = _Shown()
    with_folders = models.Manager["Change"]()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"

    @classmethod
    def of(cls, checkpoint: Checkpoint, difference: Difference, doubt: str = "") -> "Change":
        path, old, new = difference
        kind = FOLDER if path.endswith("/") else difference.kind
        names = {"path": printable(path), "folded_path": fold(printable(path)), "raw_path": os.fsencode(path)}
        return cls(checkpoint=checkpoint, kind=kind, old=old, new=new, doubt=doubt, **names)

    @property
    def difference(self) -> Difference:
        return Difference(os.fsdecode(bytes(self.raw_path)), Version(*self.old), Version(*self.new or ()))

    @property
    def why(self) -> str:
        return Reason(self.reason).words if self.reason else ""

    @property
    def undoable(self) -> bool:
        return self.state not in (self.State.UNDONE, self.State.LOST)

    @property
    def redoable(self) -> bool:
        return self.state in TAKEN_BACK and self.reason != Reason.DROPPED


UNFINISHED = (Change.State.UNDOING, Change.State.REDOING)
TAKEN_BACK = (Change.State.UNDONE, *UNFINISHED)
OPEN = Q(snapshot__gt="")


def by_path(changes: Sequence[Change]) -> dict[str, list[Change]]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.difference.path, []).append(change)
    return grouped


def is_unbroken(changes: Sequence[Change]) -> bool:
    """Whether each of these changes to one path found it as the one before had left it."""
    return all(one.difference.new.matches(other.difference.old) for one, other in pairwise(changes))


def lost_among(changes: Sequence[Change]) -> list[Change]:
    """Those that took away something never captured, other than by renaming it."""
    arrived = {change.difference.new.identity for change in changes}
    return [one for one in changes if one.difference.old.uncaptured and one.difference.old.identity not in arrived]


class UndoRequest(models.Model):
    """Asks the process that holds a checkpoint for a plan, an undo, a redo or a diff, and carries the report back."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        WITHDRAWN = "withdrawn"

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE)
    state = models.CharField(max_length=16, choices=State.choices, default=State.QUEUED)
    expires_at = models.DateTimeField(help_text="After this nobody waits for it, so it must not be started.")
    process = models.BigIntegerField(null=True, blank=True, help_text="The one that took it.")
    order = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"request about checkpoint {self.checkpoint_id}"
