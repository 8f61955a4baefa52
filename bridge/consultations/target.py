"""Other chats as targets: a step's question becomes one round for each chat that it asks."""

import uuid
from collections.abc import Iterator
from typing import Any

from pydantic import Field, ValidationError

from bridge.browsers.connections import connected
from bridge.browsers.platforms import switched_on
from bridge.browsers.sites import defined_sites
from bridge.councils import convening
from bridge.rounds import asking
from bridge.rounds.models import STARTED, Round, Thread
from conductor.db.fields import Name, explain
from conductor.db.shortcuts import atomic
from conductor.errors import Refusal
from conductor.journal import writer as journal
from instructions.conversations.lookup import lock
from instructions.conversations.models import Conversation
from instructions.language import Call, Signature, UnknownName
from instructions.pipeline.models import Instruction
from instructions.policy.actions import Action
from instructions.targets.base import Reach, Target
from instructions.targets.registry import Targets
from instructions.tools.base import Params, StepContext, ToolError
from instructions.workspaces.folder import Folder

ASK = "ask"
SEVERAL = "chats"
SEVERAL_OPTIONS = (
    "`chats`, a list (the default is all but your own), and `review`: if true, they also rank one another's answers "
    "and one sums up, which more than doubles the person's messages"
)
MOST_DEPTH = 2
"""A chat may ask one that asks a third, and no further."""


class AskParams(Params):
    question: str = Field(pattern=r"\S")


class AskOneParams(AskParams):
    model: Name | None = None


class AskSeveralParams(AskParams):
    chats: list[Name] | None = Field(None, min_length=1)
    review: bool = Field(False, strict=True)


class ChatTarget(Target):
    def __init__(self, name: str, reach: Reach) -> None:
        self.name = name
        self.workspace = reach.workspace
        self._reach = reach
        self._params: type[AskParams] = AskSeveralParams if name == SEVERAL else AskOneParams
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

    def tool_names(self) -> list[str]:
        return [ASK]

    def describe(self) -> str:
        option = SEVERAL_OPTIONS if self.name == SEVERAL else "`model`"
        return (
            f"@{self.name}::{ASK} takes `question` (inline, or as the block's body) and, in JSON, {option}. A chat "
            f"sees only your questions to it, and remembers the earlier ones.\nExample: {self._example}"
        )

    def action(self, call: Call, folder: Folder | None) -> Action:
        # Text leaves for another vendor and cannot be taken back, so no mode allows it without a rule or a person.
        return Action(call.target, call.tool, changes=True, external=True, recipients=self._council_in_words(call))

    def _council_in_words(self, call: Call) -> str:
        if not (call.params.get("review") and (binding := self._reach.binding)):
            return ""
        try:
            sites = self._platforms(call.params, binding.conversation)
        except ToolError:
            return ""  # the step fails in the same way when it runs
        messages = convening.most_messages(len(sites), review=True)
        return f"{', '.join(sites)}, who see one another's answers: up to {messages} messages"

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
        # A step with no process waits without a worker, and is not interrupted when this process dies.
        if not Instruction.objects.filter(pk=step.id, cancelled=False).update(process=None):
            raise ToolError("The person stopped it before anything was asked.")
        self._add_rounds(ask, params, caller, step.id)

    def _add_rounds(self, ask: asking.Ask, params: dict[str, Any], caller: Conversation, step_id: int) -> None:
        threads = []
        for platform in self._platforms(params, caller):
            known = Thread.objects.filter(caller=caller, conversation__platform=platform).first()
            name = known.name if known else f"chat/{platform}/{uuid.uuid4()}"
            threads.append(asking.thread_for(name, platform, caller))
        if params.get("review"):
            convening.convene(ask, threads, review=True, step_id=step_id)
        else:
            for thread in threads:
                asking.add_round(ask, thread, step_id=step_id)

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
        callers = callers_of(asker)
        known = switched_on()
        others = [platform for platform in known if platform not in (asker.platform, *callers)]
        wanted = (params.get("chats") or others) if self.name == SEVERAL else [self.name]
        if unknown := sorted(set(wanted) - set(known)):
            *most, last = map(repr, known)
            raise ToolError(f"chats: there is no chat {unknown[0][:80]!r}. Use {', '.join(most)} or {last}.")
        if circular := sorted(set(wanted) & set(callers)):
            raise ToolError(f"{circular[0]} is asking you, so you cannot ask it. Put your question in your answer.")
        if params.get("review") and not convening.LEAST_MEMBERS <= len(set(wanted)) <= convening.MOST_MEMBERS:
            raise ToolError(f"review needs {convening.LEAST_MEMBERS} to {convening.MOST_MEMBERS} chats.")
        return sorted(set(wanted))


def chat_targets(reach: Reach) -> Iterator[Target]:
    return (ChatTarget(name, reach) for name in (*switched_on(), SEVERAL))


def target_names() -> list[str]:
    """Also of the sites that are off, since they may be switched on at any time."""
    return [*(site.platform for site in defined_sites()), SEVERAL]


def callers_of(asker: Conversation) -> list[str]:
    """The platforms that a chat may not ask, since they are asking it. Raises ToolError if it may ask none at all."""
    callers = _platforms_above(asker)
    if len(callers) >= MOST_DEPTH:
        raise ToolError(f"Chats may ask one another only {MOST_DEPTH} deep. Answer with what you have.")
    return callers


def _platforms_above(conversation: Conversation) -> list[str]:
    """The platforms of the chat that consults this one, of the chat that consults that, and so on."""
    thread = Thread.objects.filter(conversation=conversation).select_related("caller").first()
    caller = thread and thread.caller
    if thread and not caller:  # a role's thread may serve many chats, one round at a time
        asked = Round.objects.filter(conversation=conversation, state__in=STARTED).exclude(step=None)
        caller = Conversation.objects.filter(pk__in=asked.values("step__message__conversation")).first()
    return [caller.platform, *_platforms_above(caller)] if caller else []
