from django.db.models import Q
from pydantic import Field

from instructions.artifacts.models import Artifact
from instructions.artifacts.paging import head_within, paging_call
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, tool


class ReadArtifactParams(Params):
    id: str = Field(max_length=64, description="The artifact's id, from the result that was cut.")
    offset: int = Field(0, ge=0, description="The character to start at.")


@tool("artifacts/read", risk=Risk.READ, main="id", example=paging_call("3f2a9c41d07e", 3000))
def read_artifact(params: ReadArtifactParams, step: StepContext) -> Result:
    """Read a page of an earlier result that was too long to type."""
    # A script's messages need share no conversation, so they share their workspace's artifacts.
    scripts = Q(message__source="api", message__workspace=step.workspace_id)
    artifact = Artifact.objects.filter(Q(conversation=step.conversation_id) | scripts, key=params.id).first()
    if artifact is None:
        raise ToolError("This conversation has no such artifact. Copy the id from the result, or run its step again.")
    try:
        text = bytes(artifact.data).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{artifact.name} is {artifact.media_type}, not text, so it has no pages.") from None
    if params.offset >= len(text):
        raise ToolError(f"It has {len(text):,} characters. Give an offset below that.")
    page = head_within(text[params.offset :], step.page_characters)
    end = params.offset + len(page)
    following = f"Next page: {paging_call(artifact.key, end)}" if end < len(text) else "That is the end."
    return Result(f"{page}\n[Characters {params.offset:,} to {end:,} of {len(text):,}. {following}]")
