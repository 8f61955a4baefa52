from django.db import models

from instructions.workspaces.models import Workspace

POOL = "pool."


class Node(models.Model):
    """A machine that `conductor worker` has joined from. It is online while one of its processes lives."""

    name = models.CharField(max_length=64, unique=True)
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    pools = models.JSONField(default=list, blank=True)
    seen_at = models.DateTimeField(help_text="When a process of it last joined, or last beat before it ended.")

    def __str__(self) -> str:
        return self.name

    @property
    def targets(self) -> list[str]:
        """The names by which an instruction may come to run here."""
        return [self.name, *(POOL + pool for pool in self.pools)]
