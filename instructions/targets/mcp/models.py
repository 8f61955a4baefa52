import re
import shlex
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from conductor.db.fields import storable
from conductor.masking.results import mask
from conductor.text.counting import counted
from instructions.targets.mcp.endpoints import PREFIX, Endpoint

NAME_LENGTH = 60
_ONE_PROGRAM = re.compile(r"~?/.+|(?!-)[^\s]*")
CONNECTION_FIELDS = ("command", "args", "env", "cwd", "url", "headers")
SETTINGS = (*CONNECTION_FIELDS, "timeout_seconds", "enabled")


class McpServer(models.Model):
    name = models.CharField(
        max_length=NAME_LENGTH,
        unique=True,
        validators=[RegexValidator(r"\A[a-z0-9][a-z0-9_-]*\Z", "A name has lower-case letters, digits, - and _.")],
        help_text="Chats call it as @mcp.NAME. Rules refer to it by this name, so it cannot be changed later.",
    )
    enabled = models.BooleanField(default=True, help_text="A server that is off is hidden from chats.")
    command = models.TextField(blank=True, help_text="The program alone, such as npx. It runs outside the sandbox.")
    args = models.JSONField("arguments", default=list, blank=True)
    env = models.JSONField("environment", default=dict, blank=True)
    cwd = models.TextField("folder", blank=True, help_text="Where it starts. Without one, in your home folder.")
    url = models.TextField("URL", blank=True, help_text="Its Streamable HTTP address, which often ends in /mcp.")
    headers = models.JSONField(default=dict, blank=True)
    timeout_seconds = models.PositiveIntegerField(
        "time limit",
        default=120,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text="Seconds that one call may take, up to 3,600.",
    )

    revision = models.PositiveIntegerField(default=0, editable=False)
    """Counts changes to the connection, so that a process can tell when its open one is out of date."""
    tools = models.JSONField(null=True, blank=True, editable=False)
    """Each `Offer` by name, as last listed. Messages are checked against this, and so seldom wait for the server."""
    problem = models.TextField(blank=True, editable=False)
    """Why the last attempt to connect failed."""
    last_output = models.TextField(blank=True, editable=False)
    """The end of the program's standard error at that time, masked. For the operator alone."""
    checked_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        verbose_name = "MCP server"

    def __str__(self) -> str:
        return f"@{PREFIX}{self.name}"

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.pk, self.revision, **{name: getattr(self, name) for name in CONNECTION_FIELDS})

    @property
    def address(self) -> str:
        """Where it is, safe to show: a URL's path and query often hold a key, so they are left out."""
        if self.url:
            parts = urlsplit(self.url)
            return f"{parts.scheme}://{parts.netloc}"
        return mask(self.endpoint.conceal(shlex.join([self.command, *self.args])))

    @property
    def state(self) -> str:
        if not self.enabled:
            return "off"
        return "failed" if self.problem else "unchecked" if self.tools is None else "ready"

    @property
    def condition(self) -> str:
        """Its state in a sentence, for the operator."""
        if self.state == "ready":
            return f"{self} has {counted(len(self.tools or ()), 'tool')}."
        return f"{self} {self.problem or 'has not answered yet'}." if self.enabled else f"{self} is off."

    def clean(self) -> None:
        """The error messages quote no value, since any may be a secret."""
        if bool(self.command) == bool(self.url):
            raise ValidationError("Give either a command or a URL.")
        if self.url and (self.args or self.env or self.cwd):
            raise ValidationError("Arguments, environment and folder are for a command, and a URL takes headers.")
        if self.command and self.headers:
            raise ValidationError("Headers are for a URL, and a command takes environment variables.")
        if faults := {name: fault for name, (is_good, fault) in _CHECKS.items() if not is_good(self)}:
            raise ValidationError(faults)


def _is_full_path(path: Path) -> bool:
    return path.is_absolute() or path.parts[:1] == ("~",)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value == storable(value)


def _is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
        )
    except ValueError:
        return False


def _are_pairs(pairs: object, name: str, value: str) -> bool:
    return isinstance(pairs, dict) and all(
        re.fullmatch(name, key, re.ASCII) and _is_text(text) and re.fullmatch(value, text)
        for key, text in pairs.items()
    )


_CHECKS: dict[str, tuple[Callable[[McpServer], bool], str]] = {
    "command": (
        lambda server: _is_text(server.command) and bool(_ONE_PROGRAM.fullmatch(server.command)),
        "The command is one program's name or path. What follows it goes in the arguments.",
    ),
    "args": (
        lambda server: isinstance(server.args, list) and all(map(_is_text, server.args)),
        "The arguments are a list of strings.",
    ),
    "env": (
        lambda server: _are_pairs(server.env, r"[A-Za-z_]\w*", r"(?s).*"),
        "An environment variable's name has letters, digits and _, and its value is text.",
    ),
    "cwd": (
        lambda server: _is_text(server.cwd) and _is_full_path(Path(server.cwd or "~")),
        "The folder starts with / or ~/.",
    ),
    "url": (
        lambda server: not server.url or (server.url.isprintable() and " " not in server.url and _is_url(server.url)),
        "The URL starts with http:// or https:// and a host. A user and password go in an Authorization header.",
    ),
    "headers": (
        lambda server: _are_pairs(server.headers, r"[\w-]+", r"(?:[!-~](?:[ -~]*[!-~])?)?"),
        "A header's name has letters, digits and -, and its value is one line of ASCII with no space around it.",
    ),
}
