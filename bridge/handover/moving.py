"""Asking a browser for a new chat, and moving a binding to it. Until that chat exists, the old one stays as it is."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.browsers import platforms
from bridge.browsers.models import Browser, Presence
from bridge.handover.history import unanswered_messages
from bridge.handover.models import Handover, HandoverRequest
from bridge.rounds.models import Thread
from conductor.db.shortcuts import atomic
from conductor.errors import Conflict, Invalid, NotFound
from conductor.runtime.transitions import record_change
from instructions.artifacts.models import Artifact
from instructions.conversations.binding import bind, change_binding, unbind
from instructions.conversations.lookup import Chat, binding_of, locate, lock, refuse_tool_calls
from instructions.conversations.models import Binding, Conversation
from instructions.pipeline.fitting import keep_whole
from instructions.pipeline.models import Instruction
from instructions.policy.models import PolicyRule
from instructions.tools.jobs.models import Job

FEATURE = "handover"
WAIT_MINUTES = 10
"""How long the person has to sign in at the new site."""


def open_requests() -> QuerySet[HandoverRequest]:
    return HandoverRequest.objects.filter(created_at__gt=timezone.now() - timedelta(minutes=WAIT_MINUTES))


@atomic
def request_new_chat(binding: Binding, platform: str, *, actor: str) -> HandoverRequest:
    """Have a browser open a new chat on the site. It calls `hand_over` once that chat can take text."""
    binding = _locked_and_movable(binding)
    browser = _browser_for(binding, platform)
    HandoverRequest.objects.filter(binding=binding).delete()
    request = HandoverRequest.objects.create(binding=binding, platform=platform, browser=browser)
    record_change("handover.requested", request, actor=actor, conversation=binding.conversation_id, platform=platform)
    return request


@atomic
def withdraw_request(binding: Binding, *, actor: str) -> None:
    lock(binding.conversation_id)
    if HandoverRequest.objects.filter(binding=binding).delete()[0]:
        record_change("handover.withdrawn", binding, actor=actor, conversation=binding.conversation_id)


@atomic
def hand_over(binding: Binding, chat: Chat, *, principal: str, actor: str) -> Binding:
    """Give the chat this binding's settings, rules, running jobs and artifacts, and disconnect the old one."""
    old = _locked_and_movable(binding)
    source = old.conversation_id
    if (existing := locate(chat)) and _is_in_use(existing):
        raise Conflict("not_new", "That chat is in use already. Continue in a new one.")
    new = bind(chat, old.workspace, mode=old.mode, principal=principal, nodes=old.nodes, actor=actor)
    if old.strict:
        change_binding(new, actor=actor, strict=True)
    PolicyRule.objects.filter(binding=old).update(binding=new)
    Job.objects.filter(conversation=source, state=Job.State.RUNNING).update(conversation=new.conversation)

    # The primer may have to cut these results, and the new chat then reads on in their artifacts.
    unanswered = unanswered_messages(source)
    for step in Instruction.objects.filter(message__in=unanswered).exclude(result=""):
        keep_whole(step)
    Artifact.objects.filter(conversation=source).update(conversation=new.conversation)

    handover = Handover.objects.create(source_id=source, successor=new.conversation, unanswered=unanswered)
    record_change("handover.given", handover, actor=actor, conversation=source, platform=chat.platform)
    record_change(
        "handover.taken", handover, actor=actor, conversation=new.conversation_id, platform=old.conversation.platform
    )
    unbind(old, actor=actor)
    return new


def _locked_and_movable(binding: Binding) -> Binding:
    chat = lock(binding.conversation_id)
    fresh = Binding.objects.select_related("conversation", "workspace").filter(pk=binding.pk).first()
    if fresh is None:
        raise NotFound("binding")
    if fresh.workspace is None:
        raise Conflict("no_workspace", "This chat has no workspace, so it has no work to carry on.")
    refuse_tool_calls(chat)
    if Thread.objects.filter(conversation=chat).exists():
        raise Conflict("is_thread", "This chat is an agent's thread. Unbind it, and the next task opens a new chat.")
    if Instruction.objects.filter(message__conversation=chat, state=Instruction.State.RUNNING).exists():
        raise Conflict("step_running", "A step of this chat is still running. Wait for it or stop it, and try again.")
    return fresh


def _is_in_use(chat: Conversation) -> bool:
    handovers = Handover.objects.filter(Q(source=chat) | Q(successor=chat))
    return bool(binding_of(chat)) or chat.message_set.exists() or handovers.exists()


def _browser_for(binding: Binding, platform: str) -> Browser:
    """The one that has the old chat, if it can open the new one."""
    if platform not in (sites := platforms.named()):
        raise Invalid("unknown_platform", f"There is no site {platform}. The sites are: {', '.join(sites)}.")
    able = [browser for browser in platforms.connected_for(platform) if FEATURE in browser.features]
    if not able:
        raise Conflict(
            "no_browser", f"No connected browser can open a chat on {platform}. Start one, or reload its extension."
        )
    own = Presence.objects.filter(pk=binding.conversation_id).values_list("browser", flat=True).first()
    return next((browser for browser in able if browser.pk == own), able[-1])
