"""Other chats as targets: a block's question becomes rounds, and their answers become its result."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, Literal

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import Field, ValidationError

from bridge.browsers.connections import connected
from bridge.browsers.sites import PLATFORMS
from bridge.rounds import asking, ending
from bridge.rounds.advancing import advance_rounds, kill_round
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import ACTIVE, Round, Thread
from bridge.rounds.standing import is_substituted, standing_of
from bridge.rounds.threads import thread_for
from conductor.database import atomic
from conductor.errors import Refusal
from conductor.fields import Name, explain
from conductor.journal import writer as journal
from instructions.conversations.finding import lock
from instructions.conversations.models import Conversation
from instructions.language import Call, Signature, UnknownName
from instructions.pipeline.finishing import finish_step
from instructions.pipeline.models import Instruction
from instructions.policy.values import Action
from instructions.targets.base import Reach, Target
from instructions.targets.registry import Targets
from instructions.tools.base import Params, Result, StepContext, ToolError
from instructions.workspaces.folder import Folder

ASK = "ask"
SEVERAL = "chats"
MOST_DEPTH = 2
"""A chat may ask one that asks a third, and no further."""


class Question(Params):
    question: str = Field(pattern=r"\S")


class QuestionForOne(Question):
    model: Name | None = None


class QuestionForSeveral(Question):
    chats: list[Literal["chatgpt", "gemini", "claude"]] | None = Field(None, min_length=1)


class ChatTarget(Target):
    def __init__(self, name: str, reach: Reach) -> None:
        self.name = name
        self.workspace = reach.workspace
        self._reach = reach
        self._params = QuestionForSeveral if name == SEVERAL else QuestionForOne
        whom = "several web chats at once" if name == SEVERAL else f"{name}, in a conversation of its own,"
        self.summary = f"`ask` puts a question to {whom} and waits for the answer"
        self._example = f"@{name}::{ASK}::What could go wrong with this plan? …"

    def signature(self, tool: str) -> Signature:
        if tool != ASK:
            raise UnknownName("unknown_tool", f"There is no tool {tool[:80]}. @{self.name} has only {ASK}.")
        if not connected().exists():
            known = ", ".join(f"@{one.name}" for one in Targets(self._reach) if not isinstance(one, ChatTarget))
            advice = f"Try later, or use one of: {known}."
            raise UnknownName("target_offline", f"@{self.name} is offline: no browser is connected. {advice}")
        schema = self._params.model_json_schema()
        return Signature("question", None, None, (), schema, self._check, self._example)

    def describe(self) -> str:
        option = "`chats`, a list; the default is all but your own" if self.name == SEVERAL else "`model`"
        return (
            f"@{self.name}::{ASK} takes `question` (inline, or as the block's body) and, in JSON, {option}. A chat "
            f"sees only your questions to it, and remembers the earlier ones.\nExample: {self._example}"
        )

    def action(self, call: Call, folder: Folder | None) -> Action:
        # Text leaves for another vendor and cannot be taken back, so no mode allows it without a rule or a person.
        return Action(call.target, call.tool, changes=True, external=True)

    def run(self, call: Call, step: StepContext) -> None:
        model = call.params.get("model") or ""
        try:
            ask = asking.prepare(asking.Ask(call.params["question"], journal.SYSTEM, model=model, host="chat"))
            self._start(ask, call.params, step)
        except Refusal as refusal:
            raise ToolError(refusal.message) from None

    @atomic
    def _start(self, ask: asking.Ask, params: dict[str, Any], step: StepContext) -> None:
        caller = lock(step.conversation_id)
        platforms = self._platforms(params, caller)
        # Let go of the step in the transaction that makes its rounds, so that it outlives this process with them.
        if not Instruction.objects.filter(pk=step.instruction_id, cancelled=False).update(process=None):
            raise ToolError("The person stopped it before anything was asked.")
        for platform in platforms:
            known = Thread.objects.filter(caller=caller, conversation__platform=platform).first()
            thread = thread_for(known.name if known else f"chat/{platform}/{uuid.uuid4()}", platform, caller)
            asking.add_round(ask, thread, step_id=step.instruction_id)

    def _check(self, params: dict[str, Any]) -> list[str]:
        try:
            self._params.model_validate(params)
            if binding := self._reach.binding:
                self._platforms(params, binding.conversation)
        except ValidationError as error:
            return [explain(error.errors())]
        except ToolError as error:
            return [str(error)]
        return []

    def _platforms(self, params: dict[str, Any], asker: Conversation) -> list[str]:
        callers = _platforms_above(asker)
        if len(callers) >= MOST_DEPTH:
            raise ToolError(f"Chats may ask one another only {MOST_DEPTH} deep. Answer with what you have.")
        others = [platform for platform in PLATFORMS if platform not in (asker.platform, *callers)]
        wanted = (params.get("chats") or others) if self.name == SEVERAL else [self.name]
        if circular := sorted(set(wanted) & set(callers)):
            raise ToolError(f"{circular[0]} is asking you, so you cannot ask it. Put your question in your answer.")
        return sorted(set(wanted))


def chat_targets(reach: Reach) -> Iterator[Target]:
    return (ChatTarget(name, reach) for name in (*PLATFORMS, SEVERAL))


def follow_round(round: Round) -> None:
    # After the commit, since a caller's lock is never taken while holding that of a chat that it consults.
    if round.step_id:
        transaction.on_commit(lambda: _conclude(round.step_id), robust=True)


def cancel_rounds(step: Instruction) -> None:
    for round in Round.objects.filter(step=step, state__in=ACTIVE).order_by("conversation__platform"):
        kill_round(round, actor=journal.SYSTEM)
    note_collected(Round.objects.filter(step=step))


def sweep_consultations() -> None:
    """Give up on chats that stay blocked, and finish the steps whose last round ended just before its process did."""
    still_since = timezone.now() - timedelta(seconds=settings.CONSENT_SECONDS)
    for round in Round.objects.filter(state__in=ACTIVE, changed_at__lte=still_since).exclude(step=None):
        _give_up_if_blocked(round)
    waiting = Instruction.objects.filter(state=Instruction.State.RUNNING, rounds__isnull=False)
    for step_id in waiting.exclude(rounds__state__in=ACTIVE).values_list("pk", flat=True).distinct():
        _conclude(step_id)


@atomic
def _give_up_if_blocked(round: Round) -> None:
    """Nobody watches a consulted round, and while it waits so do the calling chat and the other chats' answers."""
    lock(round.conversation_id)
    round.refresh_from_db()
    now = standing_of(round)
    if now.waiting_for in ("person", "browser"):
        ending.fail(round, "unattended", f"It needed the person, who did not come in time. {now.error}")
        advance_rounds(round.conversation_id)


@atomic
def _conclude(step_id: int | None) -> None:
    rounds = Round.objects.filter(step=step_id or 0)
    ended = list(rounds.select_related("conversation", "step").order_by("conversation__platform"))
    if ended and ended[0].step and not any(round.state in ACTIVE for round in ended):
        finish_step(ended[0].step, _result_of(ended))
        note_collected(rounds)


def _result_of(rounds: Sequence[Round]) -> Result:
    answered = any(round.state == Round.State.ANSWERED for round in rounds)
    return Result("\n\n".join(map(_section, rounds)), ok=answered, error="" if answered else "no chat answered")


def _section(round: Round) -> str:
    who = round.conversation.platform + f" ({round.model})" * bool(round.model)
    if round.state != Round.State.ANSWERED:
        return f"## {who} did not answer\n{round.error}"
    note = f", in place of {round.requested_model}," * is_substituted(round.requested_model, round.model)
    return f"## {who}{note} answers\n{round.reply}"


def _platforms_above(conversation: Conversation) -> list[str]:
    """The platforms of the chat that consults this one, of the chat that consults that, and so on."""
    platforms: list[str] = []
    while len(platforms) < MOST_DEPTH:
        thread = Thread.objects.filter(conversation=conversation).select_related("caller").first()
        if not (thread and thread.caller):
            break
        conversation = thread.caller
        platforms.append(conversation.platform)
    return platforms
