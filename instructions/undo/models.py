from django.db import models


class Checkpoint(models.Model):
    """The workspace just before and just after one step that changed files."""

    instruction = models.OneToOneField("instructions.Instruction", models.CASCADE)
    before = models.CharField(max_length=200)
    after = models.CharField(max_length=200, blank=True, help_text="Empty while the step runs, and after a crash.")
    changes = models.JSONField(default=list, help_text="The first of the changed files, each with path and kind.")
    change_count = models.PositiveIntegerField(default=0)
    data_folder = models.CharField(max_length=32, blank=True, help_text="The id of the one that holds the snapshots.")
    undone_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.change_count} changed"


class UndoRequest(models.Model):
    """Asks the process that holds a checkpoint to restore it, and carries the answer back."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        WITHDRAWN = "withdrawn"

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE)
    state = models.CharField(max_length=16, choices=State.choices, default=State.QUEUED)
    expires_at = models.DateTimeField(help_text="After this nobody waits for it, so it must not be started.")
    restored = models.JSONField(default=list)
    kept = models.JSONField(default=list)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"undo of checkpoint {self.checkpoint_id}"
