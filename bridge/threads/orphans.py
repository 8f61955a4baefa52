"""Adopting or dismissing an orphan: a conversation that a round may have opened, and whose id never came back."""

from bridge.browsers.addresses import conversation_id_in
from bridge.deliveries import outbox
from bridge.deliveries.models import Delivery
from bridge.rounds import recovery
from bridge.rounds.models import Orphan, Thread
from bridge.threads.binding import attach, unbind_thread
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Conflict, Invalid
from conductor.runtime.transitions import transition
from instructions.conversations.lookup import Chat, binding_of, locate, lock
from instructions.conversations.models import Conversation


@atomic
def adopt(orphan: Orphan, *, thread: str = "", conversation_id: str = "", actor: str) -> None:
    """Bind the conversation that the person has found on the site. Its round, if still active, goes on there."""
    conversation_id = conversation_id_in(conversation_id, orphan.round.conversation.platform)
    # An ask and a browser's frame lock names before rows. Any other order here could deadlock with them.
    lock_name("thread", thread or orphan.round.thread)
    with_that_id = locate(Chat(orphan.round.conversation.platform, conversation_id))
    conversation = _close(orphan, Orphan.State.ADOPTED, actor)
    if not (conversation.site_id or conversation_id):
        advice = f"Find the chat that starts with Conductor {orphan.round}, and give its address."
        raise Invalid("no_conversation_id", f"This orphan's conversation id is not known. {advice}")
    if conversation.site_id and conversation_id not in ("", conversation.site_id):
        raise Conflict(
            "other_conversation", "This orphan's browser has since reported another id. Adopt it without one."
        )
    if not conversation.site_id:
        if binding_of(with_that_id):
            raise Conflict("already_bound", "That conversation is bound already. Check the id, or disconnect it first.")
        locate(Chat(conversation.platform, conversation_id, conversation.page_key))  # stores the id in its row
    if (turn := orphan.round.turn()) and turn.state == Delivery.State.UNCERTAIN:
        outbox.mark_sent(turn, actor=actor)
    attach(thread or Thread.objects.get(conversation=conversation).name, conversation, actor=actor)
    recovery.look_now(conversation.pk)


@atomic
def dismiss(orphan: Orphan, *, actor: str) -> None:
    """Give the conversation up. Its rounds end, and the thread's next ask opens a new one."""
    unbind_thread(_close(orphan, Orphan.State.DISMISSED, actor).pk, actor=actor)


def _close(orphan: Orphan, state: str, actor: str) -> Conversation:
    conversation = lock(orphan.round.conversation_id)
    if not transition(orphan, expected=Orphan.State.OPEN, to=state, actor=actor, conversation=conversation.pk):
        orphan.refresh_from_db(fields=["state"])
        raise Conflict("wrong_state", f"This orphan is no longer open: it is {orphan.state}.")
    orphan.round.refresh_from_db()
    return conversation
