from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from conductor.masking.redaction import short_id
from instructions.conversations.platforms import MCP_PLATFORM
from instructions.workspaces.models import Mode, Workspace

NAME_CHARACTERS = 200


class Conversation(models.Model):
    """One chat. Its row is the lock that puts all work on it in order."""

    platform = models.CharField(max_length=200)
    site_id = models.CharField("the site's id", max_length=200, blank=True)
    page_key = models.CharField(max_length=200, blank=True, help_text="Names a new chat until it has an id.")
    title = models.CharField(max_length=NAME_CHARACTERS, blank=True, help_text="From its tab, while it is connected.")
    given_name = models.CharField(max_length=NAME_CHARACTERS, blank=True, help_text="The person's own name for it.")
    created_at = models.DateTimeField(default=timezone.now)
    person_at = models.DateTimeField("a person last wrote", default=timezone.now)
    automatic_turns = models.PositiveIntegerField(default=0)
    failure_digest = models.CharField(max_length=64, blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="How often in a row the same message has failed.")
    rewound = models.BooleanField(default=False, help_text="The next answer replaces one that changed something.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["platform", "site_id"], condition=~Q(site_id=""), name="one_row_an_id"),
            models.UniqueConstraint(
                fields=["platform", "page_key"], condition=Q(site_id="") & ~Q(page_key=""), name="one_row_a_page"
            ),
        ]
        indexes = [models.Index(fields=["platform", "site_id", "page_key"])]

    def __str__(self) -> str:
        """Free of content, since it reaches logs, reports and scripts. Show a person `name`."""
        return f"{self.platform} {short_id(self.site_id) if self.site_id else f'#{self.pk}'}"

    @property
    def name(self) -> str:
        """What a person calls it. This is content."""
        return self.given_name or self.title or str(self)

    @property
    def over_mcp(self) -> bool:
        return self.platform == MCP_PLATFORM


class AccountMatch(models.TextChoices):
    MATCH = "MATCH", "MATCH"
    MISMATCH = "MISMATCH", "MISMATCH"
    UNKNOWN = "UNKNOWN", "UNKNOWN"


class Binding(models.Model):
    """What a conversation may do."""

    conversation = models.OneToOneField(Conversation, models.CASCADE)
    workspace = models.ForeignKey(
        Workspace, models.PROTECT, null=True, blank=True, help_text="Without one, the chat's instructions never run."
    )
    mode = models.CharField(
        max_length=16, choices=Mode.choices, blank=True, help_text="Leave empty to follow the workspace's mode."
    )
    nodes = models.JSONField(
        default=list, blank=True, help_text="The other machines that it may reach: node names, and pool.NAME."
    )
    principal = models.CharField("account", max_length=200, blank=True, help_text="A hash of the account's id.")
    identity = models.CharField(
        max_length=16, choices=AccountMatch.choices, default=AccountMatch.UNKNOWN, editable=False
    )
    strict = models.BooleanField(default=False, help_text="Also stop while the signed-in account is unknown.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return str(self.conversation)

    @property
    def effective_mode(self) -> str:
        inherited = self.workspace.mode if self.workspace else Mode.READ_ONLY
        # A chat's own mode replaces its workspace's, but a connector's grant never lifts read-only.
        if self.mode and self.workspace and inherited == Mode.READ_ONLY and self.conversation.over_mcp:
            return inherited
        return self.mode or inherited


SAME_FAILURES = 3
"""The loop guard holds a chat when one message has failed this often in a row."""

HOLD_TEXTS = {
    "paused": "You paused {what}.",
    "identity": "Another account is signed in. Switch back, or connect this chat again to use that account.",
    "turn_limit": "This chat took {turns} automatic turns in a row. Write to it, or resume it.",
    "repeated_failure": f"The same instruction failed {SAME_FAILURES} times in a row. Write to the chat, or resume it.",
    "consent_expired": "An approval expired. Write to the chat, or resume it.",
    "login": "The site wants you to sign in. Then write to the chat, or resume it.",
    "challenge": "The site shows a security check. Then write to the chat, or resume it.",
    "usage_limit": "The site's usage limit is reached. Resume this chat later, or continue in a new chat.",
}
"""Every reason for a hold, with what the person is told."""
UNKNOWN_ACCOUNT_TEXT = "The signed-in account is unknown and this chat is strict. Reload its tab, or turn strict off."


class Hold(models.Model):
    """A reason why nothing runs or is delivered: for one conversation or, without one, for all."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, blank=True)
    reason = models.CharField(max_length=32)
    stored_text = models.TextField(db_column="text", blank=True)  # only holds that 0.1.0 placed have it
    until_person_writes = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "reason"], name="one_hold_a_reason")]

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """What happened and what to do, for the person."""
        if self.stored_text:
            return self.stored_text
        unknown_account = Binding.objects.filter(conversation=self.conversation_id or 0, identity=AccountMatch.UNKNOWN)
        if self.reason == "identity" and unknown_account.exists():
            return UNKNOWN_ACCOUNT_TEXT
        what = "this chat" if self.conversation_id else "everything"
        return HOLD_TEXTS[self.reason].format(what=what, turns=settings.TURN_LIMIT)
