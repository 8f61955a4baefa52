from django.db.models import Q
from pydantic import Field

from instructions.artifacts.models import DROPPED, Artifact
from instructions.artifacts.paging import page_within, paging_call
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, tool

READ_ARTIFACT = "artifacts/read"


class ReadArtifactParams(Params):
    id: str = Field(max_length=64, description="The artifact's id, from the result that was cut.")
    offset: int = Field(0, ge=0, description="The character to start at.")


@tool(READ_ARTIFACT, risk=Risk.READ, main="id", example=paging_call("3f2a9c41d07e", 3000))
def read_artifact(params: ReadArtifactParams, step: StepContext) -> Result:
    """Read on in results that were too long for one reply."""
    text = artifact_text(params.id, step.conversation_id, step.workspace_id, over_mcp=step.over_mcp)
    if params.offset >= len(text):
        raise ToolError(f"It has {len(text):,} characters. Give an offset below that.")
    page = page_within(text[params.offset :], step.page_characters)
    end = params.offset + len(page)
    call = paging_call(params.id, end, over_mcp=step.over_mcp)
    following = f"Next page: {call}" if end < len(text) else "That is the end."
    return Result(f"{page}\n[Characters {params.offset:,} to {end:,} of {len(text):,}. {following}]")


def artifact_text(key: str, conversation_id: int, workspace_id: int | None, *, over_mcp: bool = False) -> str:
    # A script may use a new conversation for each message, so scripts' artifacts are open to the whole workspace.
    # A client that calls over MCP may be far away, and reads only its own.
    scripts = Q() if over_mcp else Q(message__source="api", message__workspace=workspace_id)
    artifact = Artifact.objects.filter(Q(conversation=conversation_id) | scripts, key=key).first()
    if artifact is None:
        raise ToolError("This conversation has no such artifact. Copy the id from the result, or run its step again.")
    if artifact.dropped_at:
        raise ToolError(DROPPED)
    try:
        return bytes(artifact.data).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{artifact.name} is {artifact.media_type}, not text, so it has no pages.") from None
