"""All that the popup and the panel show, in one answer."""

from dataclasses import replace
from datetime import datetime
from itertools import accumulate

from ninja import Field, Schema

from bridge.browsers import editing, sites
from bridge.browsers.api import BudgetOut
from bridge.browsers.budgets import budget_of
from bridge.browsers.connections import of_other_browsers
from bridge.checks.api import ChatNameOut, CheckOut
from bridge.checks.running import latest_checks
from bridge.deliveries.alterations import recent_warnings
from bridge.deliveries.api import DeliveryOut
from bridge.deliveries.models import UNSENT, Delivery
from bridge.handover.moving import open_requests
from bridge.relay.changed_files import changes_of
from bridge.relay.chat_status import ChatStatus, statuses
from bridge.relay.costs import cost_of
from bridge.tasks.status import finished_chats
from conductor import __version__
from conductor.access.models import Token
from conductor.consent.api import ChoiceOut, ConsentOut
from conductor.consent.models import Consent
from conductor.runtime.tasks import SERVER_NODE
from conductor.text.visible import make_visible
from instructions.conversations import holds
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation
from instructions.pipeline.consent import cards
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.reply import summarize
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Workspace

MOST_SHOWN = 50
COMMAND_CHARACTERS = 2000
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
    command: str
    output: str = Field(description="The end of its output so far, masked, and up to a second late.")
    started_at: datetime


class ChangingMessageOut(Schema):
    id: int = Field(alias="id_of_message")
    at: datetime
    files: int
    undone: int


class ChangesOut(Schema):
    files: int = Field(description="How many files have changes that are not undone.")
    first_message: int | None = Field(description="The oldest message with such a change.")
    messages: list[ChangingMessageOut] = Field(description="The last few that changed files, newest first.")


class CardChoiceOut(ChoiceOut):
    consent: int


class CardOut(Schema):
    consents: list[int] = Field(alias="ids")
    explanation: str
    chat_name: str
    choices: list[CardChoiceOut]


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
    title: str
    given_name: str
    cost: CostOut
    binding: BindingOut | None
    holds: list[HoldOut]
    running: list[RunningOut]
    last_message: LastMessageOut | None
    jobs: list[JobOut]
    changes: ChangesOut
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
    cards: list[CardOut]
    more_cards: int
    chat: ChatOut | None
    checks: dict[str, CheckOut]
    alterations: dict[str, str]
    failures: dict[str, list[str]]
    connected_chats: list[ChatStatus]
    finished_chats: list[ChatNameOut]
    handovers: list[HandoverRequestOut]


def overview(conversation: Conversation | None, console_url: str, token: Token) -> dict[str, object]:
    connected = Conversation.objects.filter(presence__browser__token=token).exclude(binding=None)
    shown, more_cards = _cards(token)
    return {
        "version": __version__,
        "paused": holds.everything_is_paused(),
        "console_url": console_url,
        "sites": sites.settings_for_browsers(),
        "budgets": {site.platform: budget_of(site, long_turns=True) for site in sites.all_sites()},
        "workspaces": Workspace.objects.filter(node=SERVER_NODE).order_by("-is_default", "name"),
        "warnings": sites.unreadable(),
        "consents": [consent for card in shown for consent in card.consents],
        "cards": shown,
        "more_cards": more_cards,
        "chat": conversation and _chat(conversation),
        "checks": latest_checks(),
        "alterations": recent_warnings(),
        "failures": editing.failures(),
        "connected_chats": statuses(connected.order_by("-presence__created_at"), MOST_OPEN),
        "finished_chats": finished_chats(connected),
        "handovers": open_requests().filter(browser__token=token).select_related("browser"),
    }


def _cards(token: Token) -> tuple[list[cards.Card], int]:
    """The oldest cards, and how many more there are. None is cut, since the choice `all` would approve the rest."""
    pending = Consent.objects.filter(state=Consent.State.PENDING)
    groups = cards.group(pending)
    consents_before = accumulate(map(len, groups), initial=0)
    shown = [ids for ids, before in zip(groups, consents_before, strict=False) if before < MOST_SHOWN]
    loaded = cards.load(shown, pending)
    # Any browser may decide a step, but a chat's name and words are for the browser that has the chat.
    foreign = set(of_other_browsers(token).filter(pk__in=[card.conversation for card in loaded if card.conversation]))
    told = [replace(card, explanation="", chat_name="") if card.conversation in foreign else card for card in loaded]
    return told, len(groups) - len(shown)


def _running(step: Instruction) -> dict[str, object]:
    summary = make_visible(summarize(step))
    command = step.params.get(step.uses.runs) if step.uses.runs else None
    return {
        "message_id": step.message_id,
        "tool": step.tool,
        "summary": summary,
        "command": make_visible(command[:COMMAND_CHARACTERS]) if isinstance(command, str) else summary,
        "output": make_visible(step.output_so_far),
        "started_at": step.started_at,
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
        "title": conversation.title,
        "given_name": conversation.given_name,
        "cost": cost_of(conversation.pk),
        "binding": binding_of(conversation),
        "holds": conversation.hold_set.all(),
        "running": list(map(_running, running)),
        "changes": changes_of(conversation.pk),
        "last_message": last and {"id": last.pk, "state": last.state, "why": why_nothing_ran(last)},
        "jobs": [
            {"id": job.pk, "command": make_visible(job.command[:500]), "state": job.state, "ports": job.ports}
            for job in jobs
        ],
        "deliveries": Delivery.objects.filter(conversation=conversation, state__in=UNSENT).order_by("pk")[:MOST_SHOWN],
    }
