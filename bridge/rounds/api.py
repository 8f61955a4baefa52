"""Routes for rounds, and what those for cycles and threads share with them."""

import base64
import mimetypes
import posixpath
from collections.abc import Callable
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Annotated, Any, Generic, Protocol, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from ninja import Query, Router
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, WithJsonSchema

from bridge.rounds import status
from bridge.rounds.advancing import kill_round
from bridge.rounds.asking import Ask, File, ask_round
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import ACTIVE, Round, TextState
from bridge.rounds.roles.asking import ask_role
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.access.models import Token
from conductor.db.fields import MaybeName, Name, RawText, storable
from conductor.db.shortcuts import find, in_thread
from conductor.runtime import wakeups
from conductor.web.rest import Paging, Wait
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import AccountMatch

router = Router(tags=["rounds"])

T = TypeVar("T")
Window = Annotated[Paging.Input, Query(...)]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


def _absolute(path: str) -> str:
    if not (posixpath.isabs(path) or PureWindowsPath(path).is_absolute()) or storable(path) != path:
        raise ValueError("it must be an absolute path")
    return path.rstrip("/") or "/"


def _decoded(value: Any) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except (AttributeError, ValueError):
        raise ValueError("it must be base64") from None


TaskText = Annotated[RawText, AfterValidator(_not_blank)]
LocalPath = Annotated[str, Field(max_length=4096), AfterValidator(_absolute)]


class AttachmentIn(BaseModel):
    name: Name
    media_type: MaybeName = None
    data: Annotated[bytes, PlainValidator(_decoded), WithJsonSchema({"type": "string", "contentEncoding": "base64"})]
    path: LocalPath | None = None
    bundle_as: str | None = Field(None, max_length=4096, description="Put this text in the bundle, under this path.")

    def file(self) -> File:
        media_type = self.media_type or mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        return File(self.name, media_type, self.data, self.path or "", self.bundle_as or "")


class AskIn(BaseModel):
    task: TaskText
    thread: MaybeName = None
    platform: MaybeName = None
    model: MaybeName = None
    idempotency_key: MaybeName = None
    context: RawText | None = None
    attachments: list[AttachmentIn] | None = None
    host: MaybeName = None
    folder: LocalPath | None = None
    workspace: MaybeName = Field(None, description="A workspace that the chat may read for itself.")

    def ask(self, token: Token) -> Ask:
        given: dict[str, Any] = {
            name: getattr(self, name) or "" for name in AskIn.model_fields if name != "attachments"
        }
        return Ask(
            actor=token.actor, token_id=token.pk, files=tuple(one.file() for one in self.attachments or ()), **given
        )


class RoundIn(AskIn):
    role: MaybeName = Field(None, description="Ask this role's first free member, in place of a thread or a site.")


class PassedOver(BaseModel):
    platform: str
    reason: str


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
    role: str | None
    passed_over: list[PassedOver]

    @classmethod
    def of(cls, round: Round, request: HttpRequest) -> "RoundOut":
        now = status.status_of(round)
        binding = binding_of(round.conversation)
        identity = binding.identity if binding and round.state in ACTIVE else round.identity
        # The browser has refused to send from the wrong account, and the binding has not heard of that account yet.
        if now.error_code == "identity" and identity == AccountMatch.MATCH:
            identity = AccountMatch.MISMATCH
        erased = round.text_state == TextState.ERASED
        return cls(
            id=round.key,
            thread=round.thread,
            platform=round.conversation.platform,
            reply=round.reply if round.state == Round.State.ANSWERED and not erased else None,
            via=round.via or None,
            model=round.model or None,
            requested_model=round.requested_model or None,
            substituted=status.is_substituted(round.requested_model, round.model),
            binding=status.binding_state(round.conversation),
            identity=identity,
            recoveries=round.recoveries,
            approve_url=request.build_absolute_uri(reverse("console:approvals")) if now.consent_id else None,
            erased=erased,
            role=round.role or None,
            passed_over=round.passed_over,
            **vars(now),
        )

    @property
    def needs_person(self) -> bool:
        no_browser = self.waiting_for == "browser" and self.state == Round.State.WAITING
        return no_browser or self.waiting_for in ("consent", "person")


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int


def list_page(rows: QuerySet[Any], window: Paging.Input, show: Callable[[Any], object]) -> dict[str, object]:
    """One page, newest first. `paged` does not serve here, since `show` makes queries of its own for each item."""
    newest = rows.order_by("-pk")[window.offset : window.offset + window.limit]
    return {"items": [show(row) for row in newest], "count": rows.count()}


def _rounds() -> QuerySet[Round]:
    return Round.objects.select_related("conversation__binding").defer("task", "context", "bundle")


def _read_round(request: HttpRequest, id: UUID) -> RoundOut:
    round = find(_rounds(), key=id)
    if round.state not in ACTIVE:
        note_collected(Round.objects.filter(pk=round.pk))
    return RoundOut.of(round, request)


class Awaited(Protocol):
    waiting_for: str | None

    @property
    def needs_person(self) -> bool: ...


def when_to_answer(through_consent: bool) -> Callable[[Awaited], bool]:
    """A wait on an active round ends when it needs a person or, with `through_consent`, when `waiting_for` changes."""
    seen: set[str | None] = set()

    def is_news(round: Awaited) -> bool:
        seen.add(round.waiting_for)
        return len(seen) > 1 if through_consent else round.needs_person

    return is_news


@router.post("/rounds", auth=WAITING_SCRIPTS, response=RoundOut)
async def create_round(request: HttpRequest, payload: RoundIn, wait: Wait = 0) -> RoundOut:
    """Ask a web chat. Without `thread`, a new thread is made."""
    ask = replace(payload.ask(token_of(request)), role=payload.role or "")
    round = await in_thread(ask_role if ask.role else ask_round, ask)
    return await get_round(request, round.key, wait)


@router.get("/rounds", auth=WAITING_SCRIPTS, response=Page[RoundOut])
async def list_rounds(request: HttpRequest, window: Window, thread: MaybeName = None, active: bool = False) -> object:
    rounds = _rounds().filter(thread=thread) if thread else _rounds()
    rounds = rounds.filter(state__in=ACTIVE) if active else rounds
    return await in_thread(list_page, rounds, window, lambda round: RoundOut.of(round, request))


@router.get("/rounds/{id}", auth=WAITING_SCRIPTS, response=RoundOut)
async def get_round(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> RoundOut:
    """With `through_consent`, the wait ends only when the round does, or when `waiting_for` changes."""
    is_news = when_to_answer(through_consent)
    # A round waits on browsers, consents, holds and steps. ATTENTION is announced when any of those changes.
    return await wakeups.wait_for(
        wakeups.ATTENTION, lambda: _read_round(request, id), lambda one: not one.waiting_for or is_news(one), wait
    )


@router.post("/rounds/{id}/kill", auth=SCRIPTS, response=RoundOut)
def kill(request: HttpRequest, id: UUID) -> RoundOut:
    kill_round(find(_rounds(), key=id), actor=actor_of(request))
    return _read_round(request, id)
