from django.db import models


class Checkpoint(models.Model):
    """The workspace just before and just after one step that changed files."""

    instruction = models.OneToOneField("instructions.Instruction", models.CASCADE)
    before = models.CharField(max_length=200)
    after = models.CharField(max_length=200)
    changes = models.JSONField(default=list, help_text="The first of the changed files, each with path and kind.")
    change_count = models.PositiveIntegerField()
    undone_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.change_count} changed"
