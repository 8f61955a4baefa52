"""Diffs, undo and redo. A browser's token has them only for the chats that its browser has."""

from dataclasses import asdict
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Body, Router
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from bridge.browsers.models import Presence
from conductor.access.auth import PEOPLE, actor_of, token_of
from conductor.access.models import Scope
from conductor.db.fields import Key, RawText, storable
from conductor.db.shortcuts import find
from conductor.errors import Forbidden
from instructions.conversations.models import Conversation
from instructions.pipeline.api import messages
from instructions.pipeline.models import Message
from instructions.pipeline.reviewing import Diff, conversation_diff, message_diff
from instructions.pipeline.undoing import Undone, redo_message, undo_message

router = Router(tags=["messages"])


class RedoIn(BaseModel):
    # A misspelt `dry_run` must not be taken for an order to act.
    model_config = ConfigDict(extra="forbid", frozen=True)
    dry_run: bool = Field(False, description="Only say what would happen.")
    and_later: bool = Field(False, description="The conversation's later messages too.")
    plan: str = Field("", max_length=64, description="From a dry run: act only if the plan is still that one.")


class UndoIn(RedoIn):
    choose: list[Annotated[RawText, AfterValidator(storable)]] = Field(
        [], description="Files to undo although the plan keeps them. Only those that are `choosable` count."
    )


@router.get("/messages/{id}/diff", auth=PEOPLE, response=Diff)
def get_message_diff(request: HttpRequest, id: Key) -> dict[str, Any]:
    """What the message changed, as a patch for `git apply`."""
    message = find(messages(), pk=id)
    _check_own(request, message.conversation_id)
    return asdict(message_diff(message))


@router.get("/conversations/{id}/diff", auth=PEOPLE, response=Diff)
def get_conversation_diff(request: HttpRequest, id: Key) -> dict[str, Any]:
    """The net of the conversation's changes that are not undone, as a patch for `git apply`."""
    _check_own(request, find(Conversation.objects.all(), pk=id).pk)
    return asdict(conversation_diff(id))


@router.post("/messages/{id}/undo", auth=PEOPLE, response=Undone)
def undo(request: HttpRequest, id: Key, payload: Body[UndoIn] = UndoIn()) -> dict[str, Any]:  # noqa: B008 (frozen)
    """Restore what the message changed. A file that someone has changed since is `kept`."""
    return asdict(undo_message(_to_take_back(request, id, payload), actor=actor_of(request), **dict(payload)))


@router.post("/messages/{id}/redo", auth=PEOPLE, response=Undone)
def redo(request: HttpRequest, id: Key, payload: Body[RedoIn] = RedoIn()) -> dict[str, Any]:  # noqa: B008 (frozen)
    """Take the message's undo back."""
    return asdict(redo_message(_to_take_back(request, id, payload), actor=actor_of(request), **dict(payload)))


def _to_take_back(request: HttpRequest, id: int, order: RedoIn) -> Message:
    message = find(messages(), pk=id)
    _check_own(request, message.conversation_id)
    if token_of(request).scope == Scope.BROWSER and not (order.dry_run or order.plan):
        raise Forbidden("plan_needed", "A browser acts only on a plan that it has shown. Give the `plan` of a dry run.")
    return message


def _check_own(request: HttpRequest, conversation_id: int) -> None:
    token = token_of(request)
    if token.scope == Scope.BROWSER and not Presence.objects.filter(pk=conversation_id, browser__token=token).exists():
        raise Forbidden("other_browser", "This browser does not have that conversation. Open its tab here first.")
