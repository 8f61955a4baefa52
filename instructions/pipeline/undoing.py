"""Undoing what a message changed, and redoing it: as a plan to be shown, or as an act."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from conductor.db.fields import storable
from conductor.errors import Conflict
from conductor.runtime.transitions import record_change
from conductor.text.counting import counted
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.news.recording import note_undo
from instructions.undo.forwarding import forward, one_checkpoint_per_store
from instructions.undo.models import TAKEN_BACK, Change
from instructions.undo.orders import FileOutcome as FileOutcome
from instructions.undo.orders import UndoOrder
from instructions.undo.reasons import Reason
from instructions.undo.store import CheckpointError

DONE = ("restore", "remove")


@dataclass(frozen=True)
class Undone:
    restored: tuple[str, ...]
    """Put back, or removed."""
    kept: tuple[str, ...]
    """Left as they are."""
    note: str
    """What undo could not do, or why there was nothing to do."""
    lost: tuple[str, ...]
    """Never captured, so they cannot come back."""
    complete: bool
    plan: str
    """Give this back to act only on what was shown."""
    later: tuple[int, ...]
    """The conversation's later messages whose changes are still in effect, newest first."""
    files: tuple[FileOutcome, ...]


def undo_message(
    message: Message,
    *,
    actor: str,
    dry_run: bool = False,
    and_later: bool = False,
    choose: Sequence[str] = (),
    plan: str = "",
) -> Undone:
    """Put back what the message changed. `choose` names files to undo although the plan would keep them."""
    messages = [*(_later(message).order_by("-pk") if and_later else ()), message]
    return _carry_out(messages, message, UndoOrder("undo", (), dry_run, choose, plan), actor)


def redo_message(
    message: Message, *, actor: str, dry_run: bool = False, and_later: bool = False, plan: str = ""
) -> Undone:
    """Take an undo back."""
    messages = [message, *(_later(message).order_by("pk") if and_later else ())]
    return _carry_out(messages, message, UndoOrder("redo", (), dry_run, plan=plan), actor)


def _later(message: Message) -> QuerySet[Message]:
    changing = Instruction.objects.filter(changes=True, message__conversation=message.conversation_id)
    return Message.objects.filter(pk__gt=message.pk, pk__in=changing.values("message")).defer("raw_text", "reply")


def _carry_out(messages: list[Message], named: Message, order: UndoOrder, actor: str) -> Undone:
    for message in messages:
        if message.settled_at is None:
            which = "This message" if message == named else f"The later message {message.pk}"
            raise Conflict("not_finished", f"{which} is still under way. Wait for it, or cancel it first.")
    order = replace(order, messages=[message.pk for message in messages])
    try:
        plan, files = _forward_to_stores(order)
    except CheckpointError as error:
        raise Conflict("undo_failed", storable(str(error))) from error
    if not order.dry_run:
        for message in messages:
            actions = [file.action for file in files if file.message == message.pk]
            changed = [file.path for file in files if file.message == message.pk and file.action in DONE]
            note_undo(message, order.verb, changed)
            if actions or message == named:
                counts = {"restored": len(changed), "kept": len(actions) - len(changed)}
                event = f"message.{order.verb}ne"
                record_change(event, message, actor=actor, conversation=message.conversation_id, **counts)
    return _summarize(named, order, plan, files)


def _forward_to_stores(order: UndoOrder) -> tuple[str, list[FileOutcome]]:
    # All are checked before any acts, so that an offline machine does not leave the message half undone.
    checkpoints = one_checkpoint_per_store(order.messages)
    parts = [""] * len(checkpoints)
    if order.plan and not order.dry_run:
        parts = [
            forward(checkpoint, replace(order, dry_run=True, plan="", choose=())).plan for checkpoint in checkpoints
        ]
        if _join(parts) != order.plan:
            raise _plan_changed("Nothing was touched.")
    plans: list[str] = []
    files: list[FileOutcome] = []
    for checkpoint, part in zip(checkpoints, parts, strict=True):
        found = forward(checkpoint, replace(order, plan=part))
        if part and found.plan != part:
            raise _plan_changed("Only another machine's files were touched." if files else "Nothing was touched.")
        plans.append(found.plan)
        files += found.outcomes
    places = {message: place for place, message in enumerate(order.messages)}
    return _join(plans), sorted(files, key=lambda file: places[file.message])


def _join(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _plan_changed(outcome: str) -> Conflict:
    return Conflict("plan_changed", f"Files have changed since the plan was shown. {outcome} Look at it again.")


def _summarize(message: Message, order: UndoOrder, plan: str, files: list[FileOutcome]) -> Undone:
    kept, lost = ({file.path for file in files if file.action == action} for action in ("keep", "lost"))
    restored = {file.path for file in files if file.action in DONE} - kept - lost
    ran = Instruction.objects.filter(message__in=order.messages, changes=True).exclude(started_at=None)
    unrecorded = order.verb == "undo" and ran.exclude(checkpoint_error="").exists()
    are = " would be,s would be" if order.dry_run else " is,s are"
    troubles = [
        f"{len(kept):,} file{pluralize(len(kept), are)} left alone" if kept else "",
        f"{counted(len(lost), 'file')} cannot come back" if lost else "",
        "a step ran without a checkpoint, so its changes remain" if unrecorded else "",
    ]
    verdict = f"The {order.verb} {'would be' if order.dry_run else 'is'} incomplete"
    notes = [f"{verdict}: {', and '.join(filter(None, troubles))}."] if any(troubles) else []
    if any(file.reason == Reason.CUT_OFF for file in files):
        notes.append("A step was cut off before its last checkpoint, so only the files that it deleted are put back.")
    elif not files and not unrecorded:
        notes.append(_why_nothing(order))
    later = Change.objects.filter(checkpoint__instruction__message__in=_later(message))
    in_effect = later.exclude(state__in=(Change.State.UNDONE, Change.State.LOST)).order_by()
    return Undone(
        restored=tuple(sorted(restored)),
        kept=tuple(sorted(kept | {file.path for file in files if file.action == "lost" and file.existed})),
        note=" ".join(notes),
        lost=tuple(sorted(lost)),
        complete=not any(troubles),
        plan=plan,
        later=tuple(sorted(in_effect.values_list("checkpoint__instruction__message", flat=True).distinct())[::-1]),
        files=tuple(files),
    )


def _why_nothing(order: UndoOrder) -> str:
    changes = Change.objects.filter(checkpoint__instruction__message__in=order.messages)
    if not changes.exists():
        if Change.with_folders.filter(checkpoint__instruction__message__in=order.messages).exists():
            return "This message only made or removed folders, which undo and redo cover but do not list."
        return "This message changed no file that a checkpoint covers."
    if order.verb == "redo":
        return "Nothing of this message is undone, so there is nothing to redo."
    if changes.exclude(state__in=TAKEN_BACK).exists():
        return "Its files are already as they were before this message."
    return "This message has already been undone."
