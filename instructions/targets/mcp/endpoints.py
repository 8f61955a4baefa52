"""An MCP server as plain values, which its connection can use with no database: its address, tools and failures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from conductor.masking.results import mask

PREFIX = "mcp."

_NAMES_A_SECRET = re.compile("auth|cookie|credential|key|pass|secret|token", re.IGNORECASE)
_SHORTEST_SECRET = 6


class Offer(TypedDict):
    """One of a server's tools."""

    description: str
    schema: str
    """As JSON text: PostgreSQL would reorder an object's keys, and refuse one that holds NUL."""
    read_only: bool


class Failure(Exception):
    """Why a server gave no answer, worded to follow its name: "exited with code 1". The chat may be shown it."""


@dataclass(frozen=True)
class Endpoint:
    """How to reach a server, as one revision of its row has it."""

    pk: int
    revision: int
    command: str
    args: list[str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    cwd: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def key(self) -> tuple[int, int]:
        return self.pk, self.revision

    def conceal(self, text: str, *, every_value: bool = False) -> str:
        """Mask the values in `env` and `headers`: all of them, or only those whose names suggest a secret."""
        given = [*self.env.items(), *self.headers.items()]
        values = [value for name, value in given if every_value or _NAMES_A_SECRET.search(name)]
        # "Bearer TOKEN" may come back without its first word.
        secrets = {part for value in values for part in (value, value.rpartition(" ")[2])}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[masked:secret]")
        return mask(text) if every_value else text
