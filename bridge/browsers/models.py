from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from bridge.browsers import shipped
from bridge.browsers.definitions import LEAST_BUDGET, MOST_BUDGET
from conductor import __version__
from conductor.access.models import Token
from conductor.runtime.models import Process
from instructions.conversations.models import Conversation


class Browser(models.Model):
    token = models.ForeignKey(Token, models.CASCADE, editable=False)
    client_id = models.CharField(max_length=200, editable=False)
    name = models.CharField(max_length=200, blank=True, help_text="What the console calls it.")
    version = models.CharField("extension version", max_length=200, blank=True, editable=False)
    features = models.JSONField(default=list, editable=False, help_text="As its last hello listed them.")
    platforms = models.JSONField(default=list, editable=False, help_text="The sites that its last hello listed.")
    connection = models.CharField(max_length=32, blank=True, editable=False, help_text="Names its newest socket.")
    process = models.ForeignKey(
        Process, models.SET_NULL, null=True, blank=True, editable=False, help_text="Set while it is connected."
    )
    seen_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "client_id"], name="one_row_a_browser")]

    def __str__(self) -> str:
        return self.name or f"browser {self.pk}"

    def may_have(self, platform: str) -> bool:
        return not self.platforms or platform in self.platforms

    @property
    def warning(self) -> str:
        if self.version in ("", __version__):
            return ""
        return (
            f"{self} runs extension {self.version}, and this server is {__version__}. "
            "Reload the extension, with `conductor browser` or on the browser's extensions page, and then its tabs."
        )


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

    platform = models.CharField(max_length=200, unique=True)
    definition = models.JSONField(
        null=True, blank=True, help_text="An added site's, or a built-in site's in place of the one that is shipped."
    )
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
        null=True,
        blank=True,
        validators=[MinValueValidator(LEAST_BUDGET), MaxValueValidator(MOST_BUDGET)],
        help_text="The longest turn that is typed. Leave it empty, and Conductor finds what the site takes.",
    )
    tasks_at_once = models.PositiveIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(10)],
        help_text="How many rounds the site may have under way before roles and the task pool count it as busy.",
    )
    learned_characters = models.PositiveIntegerField(
        null=True, blank=True, editable=False, help_text="The budget since the site refused or cut a turn."
    )
    trials = models.JSONField(default=dict, editable=False, help_text="By selector, how it failed in a browser.")
    unreadable_transport = models.CharField(max_length=200, blank=True, editable=False)
    unreadable_at = models.DateTimeField(null=True, blank=True, editable=False)

    def __str__(self) -> str:
        return self.platform

    @property
    def defined(self) -> dict[str, Any]:
        """The definition in force. It is empty for a site that only some other client knows how to read."""
        return self.definition or shipped.definitions().get(self.platform, {})

    @property
    def label(self) -> str:
        return str(self.defined.get("label", self.platform))

    @property
    def evidence(self) -> str:
        """`recorded`, `described` or `added`; empty without a definition."""
        return str(self.defined.get("evidence", {}).get("level", "added")) if self.defined else ""

    @property
    def warning(self) -> str:
        if not self.unreadable_at:
            return ""
        return (
            f"A reply on {self.platform} could not be read from the network (transport: {self.unreadable_transport}). "
            "The site may have changed. Replies are read from the page instead, and their changes wait for you."
        )
