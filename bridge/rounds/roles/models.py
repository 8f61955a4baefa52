from django.core.validators import MaxLengthValidator, RegexValidator
from django.db import models

from instructions.workspaces.models import Workspace

MOST_INSTRUCTION_CHARACTERS = 20_000
NAME_RULE = "Use up to 40 lower-case letters, digits, - and _, starting with a letter."


class Role(models.Model):
    """Standing instructions, and the chats that may be given them, in order."""

    name = models.CharField(
        max_length=40,
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9_-]*\Z", NAME_RULE)],
        help_text="As in @role.NAME::ask and ask --role NAME.",
    )
    members = models.JSONField(default=list)
    instructions = models.TextField(
        blank=True, validators=[MaxLengthValidator(MOST_INSTRUCTION_CHARACTERS)], help_text="Sent before every task."
    )
    workspace = models.ForeignKey(
        Workspace, models.SET_NULL, null=True, blank=True, help_text="Its members may read this, and change nothing."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
