"""Messages and instructions as they come in and go out, over REST and the WebSocket alike."""

from typing import Any

from pydantic import BaseModel, Field

from conductor.db.fields import MaybeName, Name, RawText
from instructions.artifacts.storing import Manifest
from instructions.conversations.lookup import Chat
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.plan import Submission


class ChatIn(BaseModel):
    platform: Name
    conversation_id: MaybeName = None
    page_key: MaybeName = None

    @property
    def chat(self) -> Chat:
        return Chat(self.platform, self.conversation_id or "", self.page_key or "")


class MessageIn(ChatIn):
    assistant_message_id: Name
    raw_text: RawText
    observed_at: float | None = Field(None, description="Milliseconds since 1970.")
    in_reply_to: MaybeName = None
    principal: MaybeName = None
    model: MaybeName = None
    via: Message.Via | None = None

    def submission(self, source: str, actor: str, **more: Any) -> Submission:
        return Submission(
            self.chat,
            self.assistant_message_id,
            self.raw_text,
            source,
            actor,
            via=self.via or Message.Via.STREAM,
            model=self.model or "",
            principal=self.principal or "",
            **more,
        )


class ProblemOut(BaseModel):
    block_index: int | None
    code: str
    message: str


class InstructionOut(BaseModel):
    id: int
    platform: str
    conversation_id: str | None
    assistant_message_id: str
    block_index: int
    target: str
    tool: str
    params: dict[str, Any]
    dedupe_key: str
    state: str
    result: str | None
    error: str | None
    decision: str
    consent_id: int | None
    artifacts: list[Manifest]

    @classmethod
    def of(cls, step: Instruction, message: Message) -> "InstructionOut":
        return cls(
            id=step.pk,
            platform=message.conversation.platform,
            conversation_id=message.site_id or None,
            assistant_message_id=message.assistant_message_id,
            **vars(step.call),
            dedupe_key=step.dedupe_key,
            state=step.state,
            result=step.result if step.result or (step.started_at and step.finished_at) else None,
            error=step.error_text or None,
            decision=step.decision,
            consent_id=step.consent_id,
            artifacts=[*filter(None, [step.output]), *step.attachments],
        )


class MessageOut(BaseModel):
    id: int
    state: str
    duplicate: bool = False
    errors: list[ProblemOut] = []
    instructions: list[InstructionOut] = []
    reply: str | None = None

    @classmethod
    def of(cls, message: Message) -> "MessageOut":
        return cls(
            id=message.pk,
            state=message.state,
            errors=message.errors,
            instructions=[InstructionOut.of(step, message) for step in message.steps.all()],
            reply=message.reply or None,
        )
