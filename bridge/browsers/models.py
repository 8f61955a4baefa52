from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from conductor.access.models import Token
from conductor.runtime.models import Process
from instructions.conversations.models import Conversation


class Browser(models.Model):
    token = models.ForeignKey(Token, models.CASCADE, editable=False)
    client_id = models.CharField(max_length=200, editable=False)
    name = models.CharField(max_length=200, blank=True, help_text="What the console calls it.")
    version = models.CharField("extension version", max_length=200, blank=True, editable=False)
    connection = models.CharField(max_length=32, blank=True, editable=False, help_text="Names its newest socket.")
    process = models.ForeignKey(
        Process, models.SET_NULL, null=True, blank=True, editable=False, help_text="Set while it is connected."
    )
    seen_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "client_id"], name="one_row_a_browser")]

    def __str__(self) -> str:
        return self.name or f"browser {self.pk}"


class Presence(models.Model):
    """The browser that last relayed from or reported a conversation, which is where its deliveries go."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True)
    browser = models.ForeignKey(Browser, models.CASCADE)
    connection = models.CharField(max_length=32)
    created_at = models.DateTimeField("reported", default=timezone.now)

    def __str__(self) -> str:
        return f"{self.conversation} in {self.browser}"


def validate_selectors(value: object) -> None:
    lists = value.values() if isinstance(value, dict) else [None]
    if not all(isinstance(one, list) and all(isinstance(item, str) and item for item in one) for one in lists):
        raise ValidationError('Give an object of lists of CSS selectors, such as {"composer": ["#prompt"]}.')


class Site(models.Model):
    """The operator's settings for one chat site, and its health. A site with no row has the defaults."""

    platform = models.CharField(max_length=200, unique=True, help_text="chatgpt, gemini or claude.")
    selectors = models.JSONField(
        default=dict,
        blank=True,
        validators=[validate_selectors],
        help_text='Tried before the extension\'s own, by control: {"composer": ["#prompt"], "send": ["button.go"]}.',
    )
    send_gap_ms = models.PositiveIntegerField(
        "gap between sends",
        default=1000,
        validators=[MaxValueValidator(600_000)],
        help_text="The least time between two automatic sends, in milliseconds.",
    )
    typed_characters = models.PositiveIntegerField(
        default=settings.TYPED_CHARACTERS,
        validators=[MinValueValidator(2000), MaxValueValidator(100_000)],
        help_text="The longest reply that is typed. The rest is paged, or attached when over four times this.",
    )
    unreadable_transport = models.CharField(max_length=200, blank=True, editable=False)
    unreadable_at = models.DateTimeField(null=True, blank=True, editable=False)

    def __str__(self) -> str:
        return self.platform

    @property
    def warning(self) -> str:
        if not self.unreadable_at:
            return ""
        return (
            f"A reply on {self.platform} could not be read from the network (transport: {self.unreadable_transport}). "
            "The site may have changed. Replies are read from the page instead, and their changes wait for you."
        )
