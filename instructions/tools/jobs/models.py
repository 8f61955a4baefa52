from django.db import models
from django.utils import timezone

from instructions.sandbox.limits import failure_of
from instructions.sandbox.output import readable


class Job(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        EXITED = "exited"
        STOPPED = "stopped"
        LOST = "lost"

    conversation = models.ForeignKey("instructions.Conversation", models.CASCADE, related_name="jobs")
    workspace = models.ForeignKey("instructions.Workspace", models.CASCADE, related_name="jobs")
    process = models.ForeignKey("conductor.Process", models.SET_NULL, null=True, blank=True, related_name="+")
    command = models.TextField()
    cwd = models.TextField(default=".", help_text="Where it started, relative to the workspace.")
    network = models.BooleanField(default=False)
    sandbox = models.BooleanField(default=True)
    hidden_globs = models.JSONField(default=list, blank=True, help_text="What its sandbox hides, by rules for reading.")
    terminal = models.BooleanField(default=False)
    typing_allowed = models.BooleanField(default=False, help_text="A person let its chat type into it unasked.")
    typed = models.TextField(default="", blank=True, help_text="All that was typed into its terminal.")
    overrun = models.JSONField(null=True, blank=True, help_text="The limit that it went over.")
    state = models.CharField(max_length=16, choices=State.choices, default=State.RUNNING, db_index=True)
    exit_code = models.IntegerField(null=True, blank=True)
    ports = models.JSONField(default=list, blank=True, help_text="Those that it listens on.")
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True, help_text="When its last process was gone.")
    tail = models.BinaryField(default=bytes, help_text="The end of its output, as it was written.")
    output_bytes = models.BigIntegerField(default=0, help_text="The size of all its output.")

    def __str__(self) -> str:
        return f"Job {self.pk}"

    @property
    def failure(self) -> str:
        """The limit that ended it, in words."""
        return failure_of(self.overrun) if self.overrun else ""

    @property
    def output(self) -> str:
        """The saved end of its output, as text. Secrets are not masked."""
        return readable(bytes(self.tail))
