"""The frames that a browser sends. docs/reference/protocol.md describes them."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bridge.deliveries.models import Verdict
from conductor.db.fields import Key, MaybeName, Name, Note, RawText
from instructions.pipeline.schemas import ChatIn, MessageIn

PROTOCOL = 1
Characters = Annotated[int, Field(ge=0, lt=2**31)]


class Versioned(BaseModel):
    protocol: int


class Hello(Versioned):
    token: RawText
    client_id: Name
    name: MaybeName = None
    version: MaybeName = None
    features: Annotated[list[Name], Field(max_length=64)] = []
    platforms: list[Name] = []


class FinalMessage(MessageIn):
    observed_at: float
    delivery_id: MaybeName = None


class Receipt(BaseModel):
    delivery_id: Name
    state: Literal["sent", "held", "failed", "uncertain"]
    reason: Note | None = None
    attempt: Key | None = None
    turn_id: MaybeName = None
    conversation_id: MaybeName = None
    taken_characters: Characters | None = None


class Turn(ChatIn):
    turn_id: Name
    kind: Literal["person", "regenerate", "edit", "delivery"]
    delivery_id: MaybeName = None
    verdict: Verdict | None = None
    taken_characters: Characters | None = None


class OpenPage(ChatIn):
    principal: MaybeName = None


class Trouble(ChatIn):
    kind: Literal["unreadable", "login", "challenge", "usage_limit", "incomplete"]
    transport: MaybeName = None
    detail: MaybeName = None
    in_reply_to: MaybeName = None
    delivery_id: MaybeName = None
