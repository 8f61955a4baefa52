"""The routes behind `conductor mcp --tools` and `conductor connector`. None of them can approve anything."""

from functools import partial
from typing import Annotated, Any, Self

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel, ConfigDict, Field, model_validator

from bridge.toolcalls import calling
from bridge.toolcalls.answers import REPEAT, ToolCallOut, answer_to
from bridge.toolcalls.catalogue import check_call, offers
from bridge.toolcalls.sessions import Owner, local_owner, owner_by_grant, require_trust
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.db.fields import Key, MaybeName, Name, RawText
from conductor.db.shortcuts import in_thread
from conductor.runtime.wakeups import wait_for
from conductor.web.rest import Wait
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.models import topic_of
from instructions.tools.base import Risk
from instructions.workspaces.models import Mode

router = Router(tags=["tool calls"])


class CallerIn(BaseModel):
    """A grant, which alone decides the workspace and the mode, or else a folder."""

    model_config = ConfigDict(extra="forbid")

    grant: Key | None = None
    folder: Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")] | None = None
    client: MaybeName = Field(None, description="With a folder: the client's name.")
    seat: MaybeName = Field(None, description="With a folder: tells apart clients of one name that run at once.")

    @model_validator(mode="after")
    def is_one_or_the_other(self) -> Self:
        if bool(self.grant) == bool(self.folder):
            raise ValueError("give either a grant or a folder")
        return self

    def owner(self) -> Owner:
        if self.grant:
            return owner_by_grant(self.grant)
        return local_owner(self.folder or "", self.client or "", self.seat or "")


class ToolCallIn(CallerIn):
    tool: RawText
    arguments: dict[RawText, Any] = {}
    conversation: MaybeName = Field(None, description="The client's own name for its conversation, if it gives one.")


class OfferedTool(BaseModel):
    name: str
    title: str = Field(description="What results, rules and the console call it.")
    description: str
    input_schema: dict[str, Any]
    read_only: bool
    open_world: bool


@router.get("/tools", auth=SCRIPTS, response=list[OfferedTool])
def list_tools(request: HttpRequest, grant: Key | None = None) -> list[OfferedTool]:
    """The tools as MCP clients are offered them. A read-only grant gets none that changes anything."""
    only_looks = grant is not None and owner_by_grant(grant).mode == Mode.READ_ONLY
    return [
        OfferedTool(
            name=offer.name,
            title=offer.name if offer.fixed else offer.tool.name,
            description=offer.description,
            input_schema=offer.schema,
            read_only=offer.read_only,
            open_world=offer.open_world,
        )
        for offer in offers().values()
        if offer.read_only or offer.tool.risk == Risk.READ or not only_looks
    ]


@router.post("/tool-calls", auth=WAITING_SCRIPTS, response=ToolCallOut)
async def make_call(request: HttpRequest, payload: ToolCallIn, wait: Wait = 0) -> ToolCallOut:
    """Call a tool, or join an equal call that is unfinished or was never collected."""

    def start() -> calling.Started:
        owner, checked = payload.owner(), check_call(payload.tool, payload.arguments)
        require_trust(owner, token := token_of(request))
        return calling.start_call(owner, payload.conversation or "", checked, actor=token.actor, token_id=token.pk)

    started = await in_thread(start)
    answer = await _wait(payload, started.handle, wait)
    return answer.model_copy(update={"note": REPEAT if started.repeats_finished else ""})


@router.post("/tool-calls/{handle}/wait", auth=WAITING_SCRIPTS, response=ToolCallOut)
async def wait_for_call(request: HttpRequest, handle: Name, payload: CallerIn, wait: Wait = 0) -> ToolCallOut:
    """The wait goes on while the call needs a person."""
    return await _wait(payload, handle, wait)


@router.post("/tool-calls/{handle}/collected", auth=SCRIPTS, response={204: None})
def collect_call(request: HttpRequest, handle: Name, payload: CallerIn) -> Status[None]:
    """The client is being handed the result, so an equal call is from now on a new one."""
    calling.collect(calling.find_call(payload.owner(), handle))
    return Status(204, None)


@router.post("/tool-calls/{handle}/cancel", auth=SCRIPTS, response=ToolCallOut)
def cancel_call(request: HttpRequest, handle: Name, payload: CallerIn) -> ToolCallOut:
    """Withdraw the call, or stop it if it is running. A finished one stays as it is."""
    message = calling.find_call(payload.owner(), handle).message
    if message.settled_at is None:
        cancel_message(message, actor=actor_of(request))
    return _read(payload, handle)


def _read(caller: CallerIn, handle: str) -> ToolCallOut:
    answer = answer_to(calling.find_call(caller.owner(), handle))
    if answer.finished and caller.grant:
        caller.owner()  # raises if the grant has ended meanwhile, which may be what finished the call
    return answer


async def _wait(caller: CallerIn, handle: str, seconds: float) -> ToolCallOut:
    read = partial(_read, caller, handle)
    answer = await in_thread(read)
    if answer.finished or not seconds:
        return answer
    return await wait_for(topic_of(answer.message), read, lambda answer: answer.finished, seconds)
