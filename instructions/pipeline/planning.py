"""The slow half of ingest, done before its transaction: parse, judge and draft the questions."""

from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from conductor.errors import TooLarge
from instructions.conversations.finding import Chat, binding_of
from instructions.conversations.models import Conversation
from instructions.language import Call, Problem, instruction_key, message_key, parse_message
from instructions.pipeline import questions
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.dedupe import Keys
from instructions.pipeline.models import Message
from instructions.policy.values import Effect
from instructions.targets.base import Reach
from instructions.targets.registry import Targets
from instructions.workspaces.adding import find_workspace
from instructions.workspaces.models import Workspace

UNBOUND = Problem(None, "unbound", "This chat is not connected to a workspace, so nothing ran.")


@dataclass(frozen=True)
class Submission:
    chat: Chat
    assistant_message_id: str
    raw_text: str
    source: str
    actor: str
    via: str = Message.Via.STREAM
    model: str = ""
    principal: str = ""
    workspace: str = ""
    """A script's choice, by name."""
    typed_characters: int = settings.TYPED_CHARACTERS

    def message_keys(self) -> Keys:
        platform, site_id = self.chat.platform, self.chat.conversation_id
        return Keys(*(message_key(platform, id, self.assistant_message_id, self.raw_text) for id in (site_id, "")))

    def step_keys(self, call: Call) -> Keys:
        platform, site_id = self.chat.platform, self.chat.conversation_id
        return Keys(*(instruction_key(platform, id, self.assistant_message_id, call) for id in (site_id, "")))


@dataclass(frozen=True)
class PlannedStep:
    assessment: Assessment
    keys: Keys
    draft: questions.Draft | None


@dataclass(frozen=True)
class Plan:
    submission: Submission
    keys: Keys
    premise: tuple[object, ...]
    """What it assumed about the conversation, which may have changed by the time that is locked."""
    reach: Reach | None
    problems: tuple[Problem, ...] = ()
    steps: list[PlannedStep] = field(default_factory=list)


def check_size(text: str) -> None:
    if len(text.encode(errors="replace")) > settings.MESSAGE_BYTES:
        raise TooLarge("too_large", "A message's text may be 4 MiB at most.")


def premise_of(conversation: Conversation | None) -> tuple[object, ...]:
    binding = binding_of(conversation)
    bound = (binding.pk, binding.workspace_id, binding.effective_mode) if binding else ()
    return (bool(conversation and conversation.rewound), *bound)


def make_plan(submission: Submission, conversation: Conversation | None) -> Plan:
    check_size(submission.raw_text)
    reach = _reach_of(submission, conversation)
    basis = (submission, submission.message_keys(), premise_of(conversation), reach)
    if reach is None:
        parsed = parse_message(submission.raw_text, Targets(Reach(Workspace())))
        return Plan(*basis, problems=(UNBOUND,) if parsed.calls or parsed.problems else ())

    assessor = Assessor(reach, via=submission.via, rewound=bool(conversation and conversation.rewound))
    parsed = parse_message(submission.raw_text, assessor.targets)
    assessments = [assessor.assess(call) for call in parsed.calls]
    asking = any(assessment.decision.effect == Effect.ASK for assessment in assessments)
    pending: dict[Path, bytes] = {}
    steps = []
    for assessment in assessments:
        draft = None
        if assessment.decision.effect == Effect.ASK and assessment.folder:
            draft = questions.draft_question(assessment, reach, pending)
        elif asking:
            questions.foresee(assessment, pending)
        steps.append(PlannedStep(assessment, submission.step_keys(assessment.call), draft))
    return Plan(*basis, problems=parsed.problems, steps=steps)


def preview(raw_text: str, workspace: str | None) -> tuple[list[Assessment], tuple[Problem, ...]]:
    """What a script's message would do. Runs and stores nothing."""
    check_size(raw_text)
    assessor = Assessor(Reach(find_workspace(workspace)))
    parsed = parse_message(raw_text, assessor.targets)
    return [assessor.assess(call) for call in parsed.calls], parsed.problems


def _reach_of(submission: Submission, conversation: Conversation | None) -> Reach | None:
    binding, scripted = binding_of(conversation), submission.source == Message.Source.API
    if binding and binding.workspace and submission.workspace in ("", binding.workspace.name):
        return Reach(binding.workspace, binding, scripted)
    return Reach(find_workspace(submission.workspace)) if scripted else None
