"""The connector's public address, the chats' origins, and the addresses that a sign-in may return to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.core.management import CommandError

MCP_PATH = "/mcp"
METADATA_PATH = f"/.well-known/oauth-protected-resource{MCP_PATH}"

# A star stands for one segment of a path, which the chat picks for each connector or user.
CHAT_REDIRECTS = (
    "https://chatgpt.com/connector_platform_oauth_redirect",
    "https://chatgpt.com/connector/oauth/*",
    "https://claude.ai/api/mcp/auth_callback",
    "https://claude.com/api/mcp/auth_callback",
    "https://oauth-redirect.googleusercontent.com/r/*",
    "https://grok.com/connectors-oauth-exchange-code/",
    "https://www.perplexity.ai/rest/connections/oauth_callback",
    "https://callback.mistral.ai/v1/integrations_auth/oauth2_callback",
)
REDIRECT_CHARACTERS = 500
# A chat's own programs may name it in `Origin`, as Claude's desktop app does.
CHAT_ORIGINS = (
    "https://chatgpt.com",
    "https://claude.ai",
    "https://claude.com",
    "https://gemini.google.com",
    "https://grok.com",
    "https://www.perplexity.ai",
    "https://chat.mistral.ai",
)

_SEGMENT = r"[A-Za-z0-9_-][A-Za-z0-9_.-]*"
_PORT = r"(?::(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
_HTTPS = rf"https://[a-z0-9][a-z0-9.-]*{_PORT}"
_LOOPBACK = rf"(?P<loopback>http://(?:localhost|127\.0\.0\.1|\[::1\])){_PORT}"
_PATH = r"(?P<path>/[A-Za-z0-9_.~/*-]*)"


@dataclass(frozen=True)
class PublicAddress:
    origin: str
    """Also the issuer of the tokens."""

    @classmethod
    def parse(cls, url: str) -> "PublicAddress":
        origin = url.strip().lower().removesuffix("/").removesuffix(MCP_PATH).removesuffix(":443")
        if not re.fullmatch(_HTTPS, origin):
            raise CommandError(
                f"--public-url is {url!r}. Give the tunnel's https address with no path, "
                "such as https://laptop.example.ts.net."
            )
        return cls(origin)

    @property
    def host(self) -> str:
        return self.origin.removeprefix("https://")

    @property
    def resource(self) -> str:
        """What the person types into the chat, and the audience of every token."""
        return f"{self.origin}{MCP_PATH}"


class Redirects:
    """Addresses are compared as text, so that no difference between two URL parsers can let another one in."""

    def __init__(self, added: Sequence[str] = ()) -> None:
        self._pattern = re.compile("|".join(map(_pattern_of, (*CHAT_REDIRECTS, *added))))

    def allows(self, uri: str) -> bool:
        return len(uri) <= REDIRECT_CHARACTERS and self._pattern.fullmatch(uri) is not None


def _pattern_of(uri: str) -> str:
    found = re.fullmatch(rf"(?:(?P<https>{_HTTPS})|{_LOOPBACK}){_PATH}", uri)
    if not found:
        raise CommandError(
            f"--allow-redirect is {uri!r}. Give an https address, or an http one on loopback, with a path and no "
            "query, such as http://localhost:6274/oauth/callback."
        )
    # A local program listens on whichever port is free (RFC 8252, 7.3).
    origin = re.escape(found["https"]) if found["https"] else re.escape(found["loopback"]) + _PORT
    return origin + _SEGMENT.join(map(re.escape, found["path"].split("*")))
