from django.db import models


class HostQuestion(models.Model):
    """What a consent asks about hosts: those of a connection that waits, or of a step that will install packages."""

    consent = models.OneToOneField("conductor.Consent", models.CASCADE, null=True, related_name="+")
    conversation = models.ForeignKey("instructions.Conversation", models.CASCADE, related_name="+")
    workspace = models.ForeignKey("instructions.Workspace", models.CASCADE, related_name="+")
    process = models.ForeignKey("conductor.Process", models.SET_NULL, null=True, blank=True, related_name="+")
    saves = models.JSONField(default=dict, help_text="For each lasting choice, the hosts that it allows.")

    def __str__(self) -> str:
        return f"Host question {self.pk}"
