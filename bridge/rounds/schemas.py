"""Rounds, cycles, threads and orphans as they come in and go out over REST."""

import base64
import mimetypes
import posixpath
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Field as Aliased
from ninja import Schema
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, WithJsonSchema

from bridge.rounds import standing
from bridge.rounds.advancing import queue_of
from bridge.rounds.asking import Ask, File
from bridge.rounds.models import ACTIVE, Cycle, Round, Thread
from conductor.fields import MaybeName, Name, RawText, storable
from instructions.conversations.finding import binding_of
from instructions.conversations.models import Identity


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


def _absolute(path: str) -> str:
    if not posixpath.isabs(path) or storable(path) != path:
        raise ValueError("it must be an absolute path")
    return path.rstrip("/") or "/"


def _decoded(value: Any) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except (AttributeError, ValueError):
        raise ValueError("it must be base64") from None


LocalPath = Annotated[str, Field(max_length=4096), AfterValidator(_absolute)]


class AttachmentIn(BaseModel):
    name: Name
    media_type: MaybeName = None
    data: Annotated[bytes, PlainValidator(_decoded), WithJsonSchema({"type": "string", "contentEncoding": "base64"})]
    path: LocalPath | None = None

    def file(self) -> File:
        media_type = self.media_type or mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        return File(self.name, media_type, self.data, self.path or "")


class RoundIn(BaseModel):
    task: Annotated[RawText, AfterValidator(_not_blank)]
    thread: MaybeName = None
    platform: MaybeName = None
    model: MaybeName = None
    idempotency_key: MaybeName = None
    context: RawText | None = None
    attachments: list[AttachmentIn] | None = None
    host: MaybeName = None
    folder: LocalPath | None = None
    workspace: MaybeName = Field(None, description="A workspace that the chat may read for itself.")

    def ask(self, actor: str) -> Ask:
        given = {name: getattr(self, name) or "" for name in RoundIn.model_fields if name != "attachments"}
        return Ask(actor=actor, files=tuple(one.file() for one in self.attachments or ()), **given)


class CycleIn(RoundIn):
    max_rounds: int = Field(10, ge=1, le=1000)


class RoundOut(BaseModel):
    id: UUID
    thread: str
    platform: str
    state: str
    reply: str | None
    via: str | None
    model: str | None
    requested_model: str | None
    substituted: bool
    binding: str
    identity: str
    recoveries: int
    error: str | None
    error_code: str | None
    waiting_for: str | None
    consent_id: int | None
    approve_url: str | None
    erased: bool

    @classmethod
    def of(cls, round: Round, approve_url: str) -> "RoundOut":
        now = standing.standing_of(round)
        identity = standing.identity_of(round.conversation) if round.state in ACTIVE else round.identity
        if now.error_code == "identity" and identity == Identity.MATCH:  # the browser saw it first, and did not send
            identity = Identity.MISMATCH
        return cls(
            id=round.key,
            thread=round.thread,
            platform=round.conversation.platform,
            reply=round.reply if round.state == Round.State.ANSWERED and not round.erased else None,
            via=round.via or None,
            model=round.model or None,
            requested_model=round.requested_model or None,
            substituted=standing.is_substituted(round.requested_model, round.model),
            binding=standing.binding_state(round.conversation),
            identity=identity,
            recoveries=round.recoveries,
            approve_url=approve_url if now.consent_id else None,
            erased=round.erased,
            **vars(now),
        )

    @property
    def needs_person(self) -> bool:
        no_browser = self.waiting_for == "browser" and self.state == Round.State.WAITING
        return no_browser or self.waiting_for in ("consent", "person")


class CycleOut(BaseModel):
    id: UUID
    thread: str
    state: str
    number: int
    max_rounds: int
    task: str | None
    reply: str | None
    error: str | None
    round: RoundOut

    @classmethod
    def of(cls, cycle: Cycle, approve_url: str) -> "CycleOut":
        rounds = cycle.rounds.defer("task", "context").order_by("-pk")
        reply = rounds.filter(state=Round.State.ANSWERED).values_list("reply", flat=True).first() or None
        return cls(
            id=cycle.key,
            thread=cycle.thread,
            state=cycle.state,
            number=cycle.number,
            max_rounds=cycle.max_rounds,
            task=reply if cycle.state in (Cycle.State.READY, Cycle.State.DISPATCHED) else None,
            reply=reply,
            error=cycle.error or None,
            round=RoundOut.of(rounds[0], approve_url),
        )


class ThreadOut(BaseModel):
    thread: str
    platform: str
    conversation_id: str | None
    workspace: str | None
    mode: str | None
    binding: str
    identity: str
    active_rounds: int

    @classmethod
    def of(cls, thread: Thread) -> "ThreadOut":
        conversation = thread.conversation
        binding = binding_of(conversation)
        return cls(
            thread=thread.name,
            platform=conversation.platform,
            conversation_id=conversation.site_id or None,
            workspace=binding.workspace.name if binding and binding.workspace else None,
            mode=binding.effective_mode if binding and binding.workspace else None,
            binding=standing.binding_state(conversation),
            identity=standing.identity_of(conversation),
            active_rounds=queue_of(conversation.pk).count(),
        )


OrNull = Annotated[str | None, AfterValidator(lambda text: text or None)]


class ConversationOut(Schema):
    id: int = Aliased(alias="conversation.pk")
    platform: str = Aliased(alias="conversation.platform")
    conversation_id: OrNull = Aliased(alias="conversation.site_id")
    page_key: OrNull = Aliased(alias="conversation.page_key")
    browser: Annotated[str, PlainValidator(str)]
    thread: str | None = Aliased(None, alias="conversation.thread.name")
    workspace: str | None = Aliased(None, alias="conversation.binding.workspace.name")
    reported_at: datetime = Aliased(alias="created_at")


class OrphanOut(Schema):
    id: int
    platform: str = Aliased(alias="round.conversation.platform")
    conversation_id: OrNull = Aliased(alias="round.conversation.site_id")
    thread: str = Aliased(alias="round.thread")
    round: UUID = Aliased(alias="round.key")
    created_at: datetime
    state: str


class HostRuleOut(Schema):
    id: int
    host: str
    folder: str
    opens_workspace: bool
    created_at: datetime
