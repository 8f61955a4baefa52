"""Starting a council: finding its members, and asking for the one consent that covers all of its rounds."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bridge.browsers import platforms
from bridge.rounds import asking, batches, consents
from bridge.rounds.asking import Ask
from bridge.rounds.models import Batch, Council, Round, Thread
from conductor.db.shortcuts import atomic
from conductor.errors import Conflict, Invalid
from conductor.runtime.transitions import record_change
from conductor.text.counting import counted
from instructions.conversations.lookup import assert_in_transaction, binding_of

LEAST_MEMBERS, MOST_MEMBERS = 2, 12
LATE_SECONDS = 120


@dataclass(frozen=True)
class Terms:
    platforms: Sequence[str] = ()
    threads: Sequence[str] = ()
    review: bool = False
    late_seconds: float = LATE_SECONDS


def ask_council(ask: Ask, terms: Terms) -> Council:
    if ask.thread or ask.platform or ask.model:
        raise Invalid("invalid", "A council takes `platforms` or `threads`, and no `platform`, `thread` or `model`.")
    ask = asking.prepare(ask)
    with atomic:
        batches.lock_batches()
        if (earlier := asking.earlier_round(ask, cycle=False, council=True)) and earlier.council:
            if earlier.council.review != terms.review:
                raise Conflict("idempotency_conflict", "This idempotency key has been used for another council.")
            return earlier.council
        batch = Batch.objects.create(actor=ask.actor, host=ask.host)
        council = convene(ask, _threads(terms), review=terms.review, late_seconds=terms.late_seconds, batch=batch)
        _ask_consent(batch, list(council.rounds.order_by("pk")), review=terms.review)
        return council


def convene(
    ask: Ask, threads: Sequence[Thread], *, review: bool, late_seconds: float = LATE_SECONDS, **leave: Any
) -> Council:
    """Put a prepared ask to each locked thread. `leave` is the batch or the step whose consent covers the rounds."""
    assert_in_transaction()
    council = Council.objects.create(review=review, late_seconds=late_seconds, **leave)
    record_change("council.asked", council, actor=ask.actor, host=ask.host, members=len(threads), review=review)
    for seat, thread in enumerate(threads, 1):
        asking.add_round(ask, thread, council=council, stage=Council.State.ANSWERING, seat=seat, **leave)
        ask = replace(ask, idempotency_key="")  # the first round keeps it for all
    return council


def check_size(members: int) -> None:
    if not LEAST_MEMBERS <= members <= MOST_MEMBERS:
        raise Invalid("invalid", f"A council has {LEAST_MEMBERS} to {MOST_MEMBERS} members, and this has {members}.")


def most_messages(members: int, *, review: bool) -> int:
    return 2 * members + 1 if review else members


def usual_platforms() -> list[str]:
    return [platform for platform in platforms.switched_on() if platforms.is_served(platform)]


def _threads(terms: Terms) -> list[Thread]:
    sites = terms.platforms if terms.platforms or terms.threads else usual_platforms()
    if len({*sites}) < len(sites) or len({*terms.threads}) < len(terms.threads):
        raise Invalid("invalid", "A council's member is named twice.")
    check_size(len(sites) + len(terms.threads))
    for name in sorted(terms.threads):
        if asking.lock_thread(name) is None:
            raise Invalid("unknown_thread", f"There is no thread {name}. Ask on it first, or name its site.")
    new = [asking.thread_for(f"council/{site}/{uuid.uuid4()}"[-200:], site) for site in sites]
    return new + [asking.thread_for(name, "") for name in terms.threads]


def _ask_consent(batch: Batch, rounds: list[Round], *, review: bool) -> None:
    first, count = rounds[0], len(rounds)
    sites = ", ".join(dict.fromkeys(round.conversation.platform for round in rounds))
    title = f"{batch.host or 'A script'} wants to ask a council of {count} chats: {sites}"
    needs = consents.needs_of(first)._replace(workspace=first.workspace)
    sending = consents.describe_sending(first, needs, [round.thread for round in rounds])
    detail = "\n".join([*map(_describe_member, rounds), *sending])
    messages = counted(most_messages(count, review=review), "message")
    if review:
        cost = f"This spends up to {messages}, under your accounts: an answer and a review on each chat, and a summary."
        cost += " Each vendor also sees the others' answers, unnamed, as one upload if they are long."
    else:
        cost = f"This spends {messages}, under your accounts: one on each chat."
    if first.workspace or any(_workspace_of(round) for round in rounds):
        cost += " A chat that looks at a workspace spends one more for each look."
    if any(file.is_secret for file in needs.uploads):
        cost += " A file probably holds secrets."
    batches.ask_consent(batch, title=title, detail=detail, cost=cost)


def _describe_member(round: Round) -> str:
    where = f"in the thread {round.thread}" if binding_of(round.conversation) else "in a new conversation"
    reach = f", which has the workspace {name}" if (name := _workspace_of(round)) else ""
    return f"Ask {round.conversation.platform} {where}{reach}"


def _workspace_of(round: Round) -> str:
    binding = binding_of(round.conversation)
    return binding.workspace.name if binding and binding.workspace else ""
