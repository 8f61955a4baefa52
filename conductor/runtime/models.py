from django.db import models
from django.utils import timezone


class Process(models.Model):
    """A live `serve` or `worker` process. Work that it claimed is interrupted when it dies."""

    node = models.CharField(max_length=64)
    host = models.CharField(max_length=255)
    data_folder = models.CharField(max_length=32, blank=True, help_text="The id of its data folder.")
    pid = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    beat_at = models.DateTimeField()
    steady_since = models.DateTimeField(default=timezone.now, help_text="Since when it has missed no beat.")

    class Meta:
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return f"{self.node} on {self.host} (pid {self.pid})"
