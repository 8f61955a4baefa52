"""Stage 2: parse a message, judge its instructions and draft the consents. It is slow, so it holds no lock."""

from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from conductor.errors import TooLarge
from instructions.conversations.lookup import Chat, binding_of
from instructions.conversations.models import Conversation
from instructions.language import Call, Parsed, Problem, instruction_key, message_key, parse_message
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.consent import asking
from instructions.pipeline.dedupe import Keys
from instructions.pipeline.guards import foreseen_refusal
from instructions.pipeline.models import Message
from instructions.policy.looking import is_look
from instructions.policy.rules import Effect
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
    """The name of the workspace that a script asked for."""
    typed_characters: int = settings.TYPED_CHARACTERS
    token_id: int | None = None
    call: Call | None = None
    """A call that came as data, and has been checked. `raw_text` then only shows it, and is never parsed."""

    def parse(self, targets: Targets) -> Parsed:
        return Parsed((self.call,), ()) if self.call else parse_message(self.raw_text, targets)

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
    draft: asking.Draft | None
    looks: bool


@dataclass(frozen=True)
class Plan:
    submission: Submission
    keys: Keys
    premise: tuple[object, ...]
    """What the plan assumed about the conversation. If that has changed once the row is locked, it is made again."""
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
        parsed = submission.parse(Targets(Reach(Workspace())))
        return Plan(*basis, problems=(UNBOUND,) if parsed.calls or parsed.problems else ())

    assessor = Assessor(reach, conversation, via=submission.via, rewound=bool(conversation and conversation.rewound))
    parsed = submission.parse(assessor.targets)
    assessments = [assessor.assess(call) for call in parsed.calls]
    anything_asks = any(assessment.decision.effect == Effect.ASK for assessment in assessments)
    pending: dict[Path, bytes] = {}
    steps = []
    for assessment in assessments:
        draft = None
        if assessment.decision.effect == Effect.ASK and assessment.folder:
            draft = asking.draft_question(assessment, reach, pending)
            # An earlier step may yet read a stale file, so the claim decides whether its write fails or asks.
            if foreseen_refusal(draft, assessment, assessor, conversation.pk if conversation else 0):
                draft = None
        elif anything_asks:
            asking.foresee(assessment, pending)
        steps.append(PlannedStep(assessment, submission.step_keys(assessment.call), draft, is_look(assessment.action)))
    return Plan(*basis, problems=parsed.problems, steps=steps)


def preview_message(raw_text: str, workspace: str | None) -> tuple[list[Assessment], tuple[Problem, ...]]:
    """What a script's message would do. Runs and stores nothing."""
    check_size(raw_text)
    assessor = Assessor(Reach(find_workspace(workspace)))
    parsed = parse_message(raw_text, assessor.targets)
    return [assessor.assess(call) for call in parsed.calls], parsed.problems


def _reach_of(submission: Submission, conversation: Conversation | None) -> Reach | None:
    binding, scripted = binding_of(conversation), submission.source == Message.Source.API
    if binding and binding.workspace and submission.workspace in ("", binding.workspace.name):
        return Reach(binding.workspace, binding, scripted, submission.source == Message.Source.MCP)
    return Reach(find_workspace(submission.workspace)) if scripted else None
