"""The frames that a browser sends. docs/protocol.md describes them."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from conductor.fields import Key, MaybeName, Name, Note, RawText
from instructions.pipeline.schemas import ChatIn, MessageIn

PROTOCOL = 1


class Hello(BaseModel):
    protocol: int
    token: RawText
    client_id: Name
    name: MaybeName = None
    version: MaybeName = None
    features: Annotated[list[Name], Field(max_length=64)] = []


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


class Turn(ChatIn):
    turn_id: Name
    kind: Literal["person", "regenerate", "edit", "delivery"]
    delivery_id: MaybeName = None


class Page(ChatIn):
    principal: MaybeName = None


class Trouble(ChatIn):
    kind: Literal["unreadable", "login", "challenge", "usage_limit", "incomplete"]
    transport: MaybeName = None
    detail: MaybeName = None
    in_reply_to: MaybeName = None
    delivery_id: MaybeName = None
