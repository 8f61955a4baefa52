"""All that the popup shows, in one answer."""

from ninja import Field, Schema

from bridge.browsers import editing, sites
from bridge.browsers.api import BudgetOut
from bridge.browsers.budgets import budget_of
from bridge.checks.api import ChatNameOut, CheckOut
from bridge.checks.running import latest_checks
from bridge.deliveries.alterations import recent_warnings
from bridge.deliveries.api import DeliveryOut
from bridge.deliveries.models import UNSENT, Delivery
from bridge.handover.moving import open_requests
from bridge.relay.costs import cost_of
from conductor import __version__
from conductor.access.models import Token
from conductor.consent.api import ConsentOut
from conductor.consent.models import Consent
from conductor.runtime.tasks import SERVER_NODE
from conductor.text.visible import make_visible
from instructions.conversations import holds
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.reply import summarize
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Workspace

MOST_SHOWN = 50
MOST_OPEN = 200
"""How many connected chats a browser is told to keep awake. They are those that it reported last."""


class WorkspaceOut(Schema):
    name: str
    path: str
    mode: str
    default: bool = Field(alias="is_default")


class BindingOut(Schema):
    id: int
    conversation: int = Field(alias="conversation_id")
    platform: str = Field(alias="conversation.platform")
    conversation_id: str = Field(alias="conversation.site_id")
    page_key: str = Field(alias="conversation.page_key")
    workspace: str | None = Field(None, alias="workspace.name")
    mode: str = Field(alias="effective_mode")
    identity: str
    strict: bool
    nodes: list[str]


class HoldOut(Schema):
    reason: str
    text: str


class RunningOut(Schema):
    message_id: int
    tool: str
    summary: str


class LastMessageOut(Schema):
    id: int
    state: str
    why: str


class JobOut(Schema):
    id: int
    command: str
    state: str
    ports: list[int]


class CostOut(Schema):
    messages: int
    characters: int
    is_long: bool
    text: str
    warning: str


class ChatOut(Schema):
    id: int
    cost: CostOut
    binding: BindingOut | None
    holds: list[HoldOut]
    running: list[RunningOut]
    last_message: LastMessageOut | None
    jobs: list[JobOut]
    deliveries: list[DeliveryOut]


class WarningOut(Schema):
    platform: str
    transport: str = Field(alias="unreadable_transport")
    text: str = Field(alias="warning")


class HandoverRequestOut(Schema):
    id: int
    binding: int = Field(alias="binding_id")
    platform: str
    client_id: str = Field(alias="browser.client_id")


class OverviewOut(Schema):
    version: str
    paused: bool
    console_url: str
    sites: dict[str, dict[str, object]]
    budgets: dict[str, BudgetOut]
    workspaces: list[WorkspaceOut]
    warnings: list[WarningOut]
    consents: list[ConsentOut]
    chat: ChatOut | None
    checks: dict[str, CheckOut]
    alterations: dict[str, str]
    failures: dict[str, list[str]]
    connected_chats: list[ChatNameOut]
    handovers: list[HandoverRequestOut]


def overview(conversation: Conversation | None, console_url: str, token: Token) -> dict[str, object]:
    connected = Conversation.objects.filter(presence__browser__token=token).exclude(binding=None)
    return {
        "version": __version__,
        "paused": holds.everything_is_paused(),
        "console_url": console_url,
        "sites": sites.settings_for_browsers(),
        "budgets": {site.platform: budget_of(site, long_turns=True) for site in sites.all_sites()},
        "workspaces": Workspace.objects.filter(node=SERVER_NODE).order_by("-is_default", "name"),
        "warnings": sites.unreadable(),
        "consents": Consent.objects.filter(state=Consent.State.PENDING).order_by("pk")[:MOST_SHOWN],
        "chat": conversation and _chat(conversation),
        "checks": latest_checks(),
        "alterations": recent_warnings(),
        "failures": editing.failures(),
        "connected_chats": connected.order_by("-presence__created_at")[:MOST_OPEN],
        "handovers": open_requests().filter(browser__token=token).select_related("browser"),
    }


def why_nothing_ran(message: Message) -> str:
    if message.errors:
        return " ".join(error["message"] for error in message.errors[:3])
    if message.state == Message.State.IGNORED:
        return "The last message had no baa block."
    if message.state != Message.State.DONE or message.steps.exclude(started_at=None).exists():
        return ""
    first = message.steps.first()
    return first.error_text if first else "Every block of the last message had already run."


def _chat(conversation: Conversation) -> dict[str, object]:
    running = Instruction.objects.filter(message__conversation=conversation, state=Instruction.State.RUNNING)
    last = Message.objects.filter(conversation=conversation).defer("raw_text", "reply").order_by("pk").last()
    jobs = Job.objects.filter(conversation=conversation, state=Job.State.RUNNING).only("command", "state", "ports")
    return {
        "id": conversation.pk,
        "cost": cost_of(conversation.pk),
        "binding": binding_of(conversation),
        "holds": conversation.hold_set.all(),
        "running": [
            {"message_id": step.message_id, "tool": step.tool, "summary": make_visible(summarize(step))}
            for step in running
        ],
        "last_message": last and {"id": last.pk, "state": last.state, "why": why_nothing_ran(last)},
        "jobs": [
            {"id": job.pk, "command": make_visible(job.command[:500]), "state": job.state, "ports": job.ports}
            for job in jobs
        ],
        "deliveries": Delivery.objects.filter(conversation=conversation, state__in=UNSENT).order_by("pk")[:MOST_SHOWN],
    }
