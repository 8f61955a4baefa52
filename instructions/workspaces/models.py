from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from conductor.hooks import Hook
from conductor.runtime.tasks import SERVER_NODE


class Mode(models.TextChoices):
    """From the strictest to the freest."""

    READ_ONLY = "read-only", "read-only: changes are denied"
    ASK = "ask", "ask: changes wait for you"
    AUTO = "auto", "auto: changes run, in the sandbox"


mode_set: Hook[[], None] = Hook()
"""A workspace or a chat may have been given another mode. Handlers run in the transaction that did it."""


def stricter(one: str, other: str) -> str:
    return min(one, other, key=Mode.values.index)


class Workspace(models.Model):
    name = models.CharField(
        max_length=200,
        unique=True,
        validators=[RegexValidator(r"^[^\x00-\x1f\x7f]+\Z")],
        help_text="How the popup, scripts and commands call it.",
    )
    path = models.CharField(max_length=4096, help_text="The folder that tools work in, as an absolute path.")
    node = models.CharField(max_length=64, default=SERVER_NODE, editable=False)
    mode = models.CharField(
        max_length=16, choices=Mode.choices, default=Mode.ASK, help_text="For chats that have no mode of their own."
    )
    is_default = models.BooleanField("default", default=False, editable=False)
    readable_folders = models.TextField(
        blank=True, help_text="Folders in your home folder that commands may also read: an absolute path a line."
    )
    passed_variables = models.TextField(
        blank=True,
        default="",
        help_text="Secrets in the server's environment that commands get all the same: a name a line, or a glob such "
        "as AWS_*. Results still mask their values.",
    )
    allowed_hosts = models.TextField(
        blank=True,
        help_text="Hosts that sandboxed commands reach without asking, one a line: example.com, *.example.com or "
        "example.com:8443. A loopback or private address is reached only if it is listed itself, as localhost:5432.",
    )
    trust_unsandboxed = models.BooleanField(
        "trust commands without a sandbox",
        default=False,
        help_text="Where no sandbox works, let auto run commands anyway. They can then do all that you can.",
    )
    memory_limit_mb = models.PositiveIntegerField(
        "memory limit (MB)",
        null=True,
        blank=True,
        validators=[MinValueValidator(32)],
        help_text="For a command or job, with all its processes. Leave it empty for half of the machine's memory.",
    )
    process_limit = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(8)],
        help_text="How many processes a command or job may have at once. Leave it empty for 1,024.",
    )
    temp_limit_mb = models.PositiveIntegerField(
        "temp space limit (MB)",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="For the sandbox's temp folder, which this workspace's commands share. Leave it empty for 10 GB.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["node", "path"], name="one_workspace_a_folder"),
            models.UniqueConstraint(fields=["is_default"], condition=models.Q(is_default=True), name="one_default"),
        ]

    def __str__(self) -> str:
        return self.name


removing: Hook[[Workspace, str], None] = Hook()
"""The workspace is about to be removed. Handlers get it and the actor."""
removal_consequences: Hook[[Workspace], list[str]] = Hook()
"""For the page that asks before a workspace is removed: sentences on what else that would end."""
