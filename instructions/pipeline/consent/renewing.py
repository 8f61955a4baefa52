"""Asking again, with a new diff, about a waiting step whose file someone has changed."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conductor.db.shortcuts import atomic
from conductor.runtime import processes
from instructions.conversations.lookup import lock
from instructions.language import UnknownName
from instructions.pipeline.consent import asking
from instructions.pipeline.consent.reconsidering import release
from instructions.pipeline.guards import foreseen_refusal
from instructions.pipeline.models import UNSTARTED, Instruction
from instructions.pipeline.stages.claim import LAPSED, ask_again, assessor_of, steps_with_context
from instructions.workspaces.guarded import folder_of

State = Instruction.State

_last_seen: dict[int, str] = {}
"""For each waiting step, the fingerprint of its files at the sweep before."""


def renew_outdated() -> None:
    """A file has to stay the same from one sweep to the next, so that a run of saves renews a card once."""
    global _last_seen
    steps = steps_with_context().filter(state=State.WAITING, node=processes.current_node()).exclude(fingerprint="")
    seen = {step: folder_of(step.workspace).fingerprint(*step.writes) for step in steps if step.workspace}
    outdated = {step: now for step, now in seen.items() if step.fingerprint != now == _last_seen.get(step.pk)}
    _last_seen = {step.pk: now for step, now in seen.items()}
    for message_id in {step.message_id for step in outdated}:
        with suppress(UnknownName):  # `reconsidering` withdraws such a step
            _renew(message_id, {step.pk: step.fingerprint for step in outdated})


def _renew(message_id: int, outdated: dict[int, str]) -> None:
    """Its earlier steps are gone through too, since a diff starts from the file as they will leave it."""
    pending: dict[Path, bytes] = {}
    drafts = []
    steps = steps_with_context().filter(message=message_id, state__in=UNSTARTED, node=processes.current_node())
    for step in steps.order_by("block_index"):
        assessor = assessor_of(step)
        assessment = assessor.assess(step.call, step.workspace, step.checkpoint_error)
        if outdated.get(step.pk) != step.fingerprint:
            asking.foresee(assessment, pending)
            continue
        assessment = replace(assessment, decision=replace(assessment.decision, reason=LAPSED))
        draft = asking.draft_question(assessment, assessor.reach, pending)
        is_refused = foreseen_refusal(draft, assessment, assessor, step.message.conversation_id)
        drafts.append((step, None if is_refused else draft))
    _put(drafts)


@atomic
def _put(drafts: list[tuple[Instruction, asking.Draft | None]]) -> None:
    """With no draft, a guard would refuse the step. Its claim decides, since an earlier step may yet read the file."""
    for step, draft in drafts:
        lock(step.message.conversation_id)
        # What the message's own steps do to a file outdates nothing. Such a step renews the fingerprint as it ends.
        is_same = Instruction.objects.filter(pk=step.pk, fingerprint=step.fingerprint).exists()
        if not is_same or Instruction.objects.filter(message=step.message_id, state=State.RUNNING).exists():
            continue
        if draft:
            ask_again(step, draft, expected=State.WAITING)
        else:
            release(step)
