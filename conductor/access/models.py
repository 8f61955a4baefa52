from django.db import models
from django.utils import timezone


class Scope(models.TextChoices):
    BROWSER = "browser", "browser: relays chats, and decides from the popup"
    API = "api", "api: submits, asks and reads; never approves"
    OPERATOR = "operator", "operator: everything"


class Token(models.Model):
    name = models.CharField(max_length=200, help_text="Who or what uses it. The journal shows this name.")
    scope = models.CharField(max_length=16, choices=Scope.choices)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=16, blank=True, editable=False, help_text="The start of its secret.")
    used_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def actor(self) -> str:
        return f"{self.name} ({self.scope})"


class OneTimeCode(models.Model):
    """Deleted when it is used."""

    class Purpose(models.TextChoices):
        SIGN_IN = "sign-in"
        PAIRING = "pairing"

    purpose = models.CharField(max_length=16, choices=Purpose.choices)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.purpose} code"
