from django.db import models
from django.db.models import Q
from django.utils import timezone

from instructions.workspaces.models import Mode, Workspace

NAME_CHARACTERS = 200
CLIENT_ID_CHARACTERS = 255
HOST_CHARACTERS = 260


class ConnectorGrant(models.Model):
    """Lets one client call tools in one workspace. It starts as the client's request, or with a local secret."""

    class State(models.TextChoices):
        PENDING = "pending"
        ACTIVE = "active"
        DENIED = "denied"
        EXPIRED = "expired"
        REVOKED = "revoked"

    client_id = models.CharField(max_length=CLIENT_ID_CHARACTERS, blank=True, help_text="Empty for a local secret.")
    client_name = models.CharField(max_length=NAME_CHARACTERS, blank=True, help_text="What the client claims.")
    redirect_host = models.CharField(max_length=HOST_CHARACTERS, blank=True, help_text="Where the sign-in returns to.")
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True)
    mode = models.CharField(max_length=16, choices=Mode.choices, default=Mode.ASK)
    state = models.CharField(max_length=16, choices=State.choices, default=State.PENDING)
    code_digest = models.CharField(max_length=64, blank=True)
    secret_digest = models.CharField(max_length=64, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True, help_text="When a request's code stops working.")
    confirmed_at = models.DateTimeField(null=True, blank=True)
    used_at = models.DateTimeField(null=True, blank=True, help_text="To the minute.")
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["code_digest"], condition=Q(state="pending"), name="one_request_a_code")
        ]

    def __str__(self) -> str:
        """Free of the client's name, which a stranger may have written, so it can go in logs and the journal."""
        return f"connector grant {self.pk}"

    @property
    def effective_mode(self) -> str:
        """The mode to run calls in. A workspace that is read-only, now or later, stays so."""
        return self.mode if self.workspace and self.workspace.mode != Mode.READ_ONLY else Mode.READ_ONLY

    @property
    def effective_state(self) -> str:
        """A request has expired when its time is up, though `state` says so only after the next pruning."""
        overdue = self.state == self.State.PENDING and self.expires_at and self.expires_at <= timezone.now()
        return self.State.EXPIRED if overdue else self.state
