"""Taking a task in."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from bridge.rounds.advancing import advance_rounds
from bridge.rounds.models import ACTIVE, Round, Thread
from bridge.rounds.threads import thread_for
from conductor.database import atomic, lock_name
from conductor.errors import Busy, Conflict, TooLarge
from conductor.fields import storable
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.artifacts import storing
from instructions.masking import mask, mask_bytes
from instructions.workspaces.adding import find_workspace

MOST_ACTIVE = 1000
MOST_FILES = 20
FILE_BYTES = 20 * 1024 * 1024


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes
    path: str = ""


@dataclass(frozen=True)
class Ask:
    task: str
    actor: str
    thread: str = ""
    platform: str = ""
    model: str = ""
    idempotency_key: str = ""
    context: str = ""
    files: tuple[File, ...] = ()
    host: str = ""
    folder: str = ""
    workspace: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.task.encode()).hexdigest()


def ask_round(ask: Ask) -> Round:
    return _ask_round(prepare(ask))


def prepare(ask: Ask) -> Ask:
    """Check the limits and mask secrets. This is the slow half, done before the transaction."""
    if len((ask.task + ask.context).encode(errors="replace")) > settings.MESSAGE_BYTES:
        raise TooLarge("too_large", "A task and its context may be 4 MiB at most.")
    if len(ask.files) > MOST_FILES or sum(len(file.data) for file in ask.files) > FILE_BYTES:
        raise TooLarge("too_large", f"A round carries at most {MOST_FILES} files, of 20 MiB in all.")
    files = tuple(replace(file, data=mask_bytes(file.data)) for file in ask.files)
    return replace(ask, task=storable(mask(ask.task)), context=storable(mask(ask.context)), files=files)


def earlier_round(ask: Ask, *, cycle: bool) -> Round | None:
    """Inside a transaction, the round that this ask repeats, by its idempotency key."""
    if not ask.idempotency_key:
        return None
    lock_name("round", ask.idempotency_key)
    round = Round.objects.exclude(idempotency_key="").filter(idempotency_key=ask.idempotency_key).first()
    if round and (
        round.task_digest != ask.digest or ask.thread not in ("", round.thread) or cycle != bool(round.cycle)
    ):
        raise Conflict("idempotency_conflict", "This idempotency key has been used for another task or thread.")
    return round


def add_round(ask: Ask, thread: Thread, **links: Any) -> Round:
    """Put a prepared ask in its thread's queue. The caller has the conversation's lock."""
    if Round.objects.filter(state__in=ACTIVE).count() >= MOST_ACTIVE:
        raise Busy("too_many_rounds", f"At most {MOST_ACTIVE:,} rounds may be unfinished. Wait for some, or kill them.")
    conversation_id = thread.conversation_id
    round = Round.objects.create(
        thread=thread.name,
        conversation_id=conversation_id,
        task=ask.task,
        context=ask.context,
        attachments=[
            storing.store(file.name, file.media_type, file.data, conversation_id=conversation_id) for file in ask.files
        ],
        paths=[file.path for file in ask.files],
        requested_model=ask.model,
        workspace=find_workspace(ask.workspace) if ask.workspace else None,
        host=ask.host,
        folder=ask.folder,
        actor=ask.actor,
        idempotency_key=ask.idempotency_key,
        task_digest=ask.digest,
        **links,
    )
    facts = {"characters": len(ask.task), "attachments": len(ask.files)}
    journal.record("round.asked", round, actor=ask.actor, conversation=conversation_id, host=ask.host, **facts)
    wakeups.announce(wakeups.ATTENTION)
    advance_rounds(conversation_id)
    return round


@atomic
def _ask_round(ask: Ask) -> Round:
    return earlier_round(ask, cycle=False) or add_round(ask, thread_for(ask.thread, ask.platform))
