"""Making a round of a task: checking its limits, finding its thread, and queueing it."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from bridge.browsers import platforms
from bridge.browsers.models import Presence
from bridge.browsers.sites import PLATFORMS
from bridge.rounds.advancing import advance_rounds, queue_of
from bridge.rounds.bundles import one_line, write_bundle
from bridge.rounds.models import ACTIVE, Round, Thread
from conductor.db.fields import storable
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Busy, Conflict, TooLarge
from conductor.masking.results import mask, mask_bytes
from conductor.runtime.transitions import record_change
from instructions.artifacts import storing
from instructions.conversations.lookup import assert_in_transaction, binding_of, lock
from instructions.conversations.models import Conversation
from instructions.workspaces.adding import find_workspace
from instructions.workspaces.env_files import learn_every_workspaces_secrets

MOST_ACTIVE = 1000
MOST_FILES = 20
MOST_BUNDLED = 2000
FILE_BYTES = 20 * 1024 * 1024


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes
    path: str = ""
    bundle_as: str = ""
    """The name under which this text goes in the bundle. Without one, the file is uploaded as it is."""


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
    token_id: int | None = None
    role: str = ""
    bundle: str = ""
    bundled: tuple[File, ...] = ()
    """`prepare` moves text files here from `files`, and writes the bundle."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.task.encode()).hexdigest()


def ask_round(ask: Ask) -> Round:
    ask = prepare(ask)
    with atomic:
        return earlier_round(ask, cycle=False) or add_round(ask, thread_for(ask.thread, ask.platform))


def prepare(ask: Ask) -> Ask:
    """Check the limits and mask secrets. Masking is slow, so call this before the transaction."""
    if len((ask.task + ask.context).encode(errors="replace")) > settings.MESSAGE_BYTES:
        raise TooLarge("too_large", "A task and its context may be 4 MiB at most.")
    uploads = [file for file in ask.files if not file.bundle_as]
    bundled = tuple(file for file in ask.files if file.bundle_as)
    if len(bundled) > MOST_BUNDLED:
        raise TooLarge("too_large", f"A round bundles at most {MOST_BUNDLED:,} text files.")
    if len(uploads) > MOST_FILES or sum(len(file.data) for file in ask.files) > FILE_BYTES:
        raise TooLarge("too_large", f"A round carries at most {MOST_FILES} files, of 20 MiB in all.")
    learn_every_workspaces_secrets()
    files = tuple(replace(file, data=mask_bytes(file.data)) for file in uploads)
    ask = replace(ask, bundle=write_bundle((file.bundle_as, file.data) for file in bundled), bundled=bundled)
    return replace(ask, task=storable(mask(ask.task)), context=storable(mask(ask.context)), files=files)


def earlier_round(ask: Ask, *, cycle: bool, council: bool = False) -> Round | None:
    """The round that has this ask's idempotency key, if there is one."""
    assert_in_transaction()
    if not ask.idempotency_key:
        return None
    lock_name("round", ask.idempotency_key)
    round = Round.objects.exclude(idempotency_key="").filter(idempotency_key=ask.idempotency_key).first()
    if round and (
        (round.task_digest, round.role, bool(round.cycle)) != (ask.digest, ask.role, cycle)
        or bool(round.council_id) != council
        or ask.thread not in ("", round.thread)
    ):
        raise Conflict("idempotency_conflict", "This idempotency key has been used for another task or thread.")
    return round


def add_round(ask: Ask, thread: Thread, **links: Any) -> Round:
    """Put a prepared ask in the queue of a locked thread."""
    assert_in_transaction()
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
        bundle=ask.bundle,
        bundled=[{"name": one_line(file.bundle_as), "size": len(file.data), "path": file.path} for file in ask.bundled],
        requested_model=ask.model,
        workspace=find_workspace(ask.workspace) if ask.workspace else None,
        role=ask.role,
        host=ask.host,
        folder=ask.folder,
        actor=ask.actor,
        token_id=ask.token_id,
        idempotency_key=ask.idempotency_key,
        task_digest=ask.digest,
        **links,
    )
    facts = {"characters": len(ask.task), "attachments": len(ask.files) + len(ask.bundled)}
    record_change("round.asked", round, actor=ask.actor, conversation=conversation_id, host=ask.host, **facts)
    advance_rounds(conversation_id)
    return round


def thread_for(name: str, platform: str, caller: Conversation | None = None) -> Thread:
    """Lock and return the thread of this name. A new thread gets a conversation that is yet to be opened."""
    name = name or str(uuid.uuid4())
    if thread := lock_thread(name):
        conversation = thread.conversation
        if binding_of(conversation) or queue_of(conversation.pk).exists():
            if platform not in ("", conversation.platform):
                advice = f"Unbind it, or use another thread for {platform}."
                raise Conflict("wrong_platform", f"This thread is on {conversation.platform}. {advice}")
            platforms.require_browser_for(conversation.platform)
            return thread
        platform = platform or conversation.platform
        thread.delete()
    known = platforms.named()
    seen = Presence.objects.filter(conversation__platform__in=known).order_by("created_at")
    platform = platform or seen.values_list("conversation__platform", flat=True).last() or PLATFORMS[0]
    if platform not in known:
        raise platforms.unknown(platform)
    platforms.require_browser_for(platform)
    conversation = Conversation.objects.create(platform=platform, page_key=str(uuid.uuid4()))
    return Thread.objects.create(name=name, conversation=conversation, caller=caller)


def lock_thread(name: str) -> Thread | None:
    """Lock the name and its thread's conversation. The thread is read afterwards, since it may change in the wait."""
    lock_name("thread", name)
    named = Thread.objects.filter(name=name)
    for conversation_id in named.values_list("conversation", flat=True):
        lock(conversation_id)
    return named.select_related("conversation__binding").first()
