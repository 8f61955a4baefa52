"""Moving the pool on. It goes by stored rows, and a task gets its round in one transaction, so none is sent twice."""

from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Min

from bridge.rounds import asking
from bridge.rounds.advancing import kill_round
from bridge.rounds.batches import lock_batches
from bridge.rounds.erasing import erase_batch_consent, note_collected
from bridge.rounds.models import ACTIVE, Batch, Round, TextState
from bridge.rounds.roles import assigning
from bridge.rounds.roles.asking import add_role_round
from bridge.rounds.roles.availability import Availability
from bridge.rounds.roles.members import members_of
from bridge.tasks import consents, dependencies
from bridge.tasks.adding import role_fields
from bridge.tasks.models import TEXT_FIELDS, UNANSWERED, UNFINISHED, UNSTARTED, Task
from conductor.access.models import Token
from conductor.db.shortcuts import atomic
from conductor.errors import Busy, Conflict, Gone, Refusal
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.holds import everything_is_paused

State = Task.State
UNSENT_ERRORS = ("not_sent", "upload_failed", "unknown_site")
_is_advancing = ContextVar("is_advancing", default=False)


def advance_pool() -> None:
    # A round that fails as it starts calls this again, and a long queue of those would overflow the stack.
    if _is_advancing.get():
        return
    _is_advancing.set(True)
    try:
        _advance()
    finally:
        _is_advancing.set(False)


def _advance() -> None:
    for task in Task.objects.filter(state=State.RUNNING).exclude(round__state__in=ACTIVE).only("pk"):
        _finish(task)
    assigning.assign_waiting()  # a caller waits for each of those, so they go first
    while (ready := _next_task()) and _start(ready):
        pass


def follow_round(round: Round) -> None:
    """Any round that ends may free a site. The caller has a conversation's lock, so this waits for the commit."""
    transaction.on_commit(advance_pool, robust=True)


def follow_batch(batch: Batch) -> None:
    if batch.state == Batch.State.REFUSED:
        error = {"error_code": batch.error_code, "error_detail": batch.error_detail}
        for task in batch.tasks.filter(state__in=UNSTARTED).only("pk"):
            _move(task, UNSTARTED, State.FAILED, **error)
        dependencies.update_blocked()
    transaction.on_commit(advance_pool, robust=True)


@atomic
def retry_tasks(tasks: list[Task], *, actor: str, token: Token | None = None) -> None:
    """Queue failed or killed tasks again, for their roles as they are now. That spends messages, so it asks again."""
    lock_batches()
    batch = consents.batch_for(len(tasks), host=tasks[0].batch.host, actor=actor)
    for task in tasks:
        task.refresh_from_db()
        if task.text_state == TextState.ERASED:
            raise Gone("erased", f"The task {task} has been erased. Add it again.")
        erase_batch_consent(task.batch_id)  # erasing the task will reach only its new one
        cleared = {"error_code": "", "error_detail": "", "platform": "", "model": "", "round": None}
        fresh = {"batch": batch, "token": token, "retries": task.retries + 1, "text_state": TextState.UNCOLLECTED}
        if not _move(task, UNANSWERED, State.QUEUED, actor, **cleared, **fresh, **role_fields(task.role)):
            raise Conflict("wrong_state", f"Only a failed or killed task can be retried, and {task} is {task.state}.")
    dependencies.update_blocked()
    consents.ask(batch)


@atomic
def kill_tasks(tasks: list[Task], *, actor: str) -> None:
    """Stop tasks at any point. One that has ended stays as it is."""
    lock_batches()
    undecided = set()
    for task in Task.objects.filter(pk__in=[task.pk for task in tasks]).defer(*TEXT_FIELDS).select_related("batch"):
        if task.state == State.RUNNING and task.round:
            kill_round(task.round, actor=actor)
            _finish(task)
        elif _move(task, UNSTARTED, State.KILLED, actor, error_code="killed"):
            undecided |= {task.batch} if task.batch.state == Batch.State.WAITING else set()
    dependencies.update_blocked()
    for batch in undecided:
        consents.ask(batch)


@atomic
def kill_unstarted(*, actor: str) -> int:
    """For the command that kills every round: the pool would otherwise start the next ones at once."""
    lock_batches()
    tasks = list(Task.objects.filter(state__in=UNSTARTED).only("pk"))
    kill_tasks(tasks, actor=actor)
    return len(tasks)


def kill_revoked(actor: str) -> None:
    if tasks := list(Task.objects.filter(state__in=UNFINISHED, token__revoked_at__isnull=False).only("pk")):
        kill_tasks(tasks, actor=actor)


def _next_task() -> Task | None:
    """The oldest task that can start. Only the oldest for each list of members is looked at, however many wait."""
    firsts = list(dependencies.ready().values("members").annotate(first=Min("pk")).order_by("first"))
    if not firsts or everything_is_paused():
        return None
    now = Availability()
    able = (one["first"] for one in firsts if now.first_free(members_of(one["members"]), try_walls=False))
    return Task.objects.select_related("batch", "workspace").filter(pk=next(able, 0)).first()


def _start(task: Task) -> bool:
    """Return False when the pool has to wait."""
    context, workspace = dependencies.answers_for(task), task.workspace.name if task.workspace else ""
    ask = asking.Ask(task.task, task.batch.actor, context=context, host=task.batch.host, workspace=workspace)
    try:
        _give_round(task, asking.prepare(ask))
    except Busy:
        return False
    except Refusal as refusal:
        with atomic:
            lock_batches()
            _move(task, State.QUEUED, State.FAILED, error_code=refusal.code, error_detail=refusal.message)
            dependencies.update_blocked()
    return True


@atomic
def _give_round(task: Task, ask: asking.Ask) -> None:
    lock_batches()
    members = members_of(task.members)
    is_ready = dependencies.ready().filter(pk=task.pk, batch=task.batch).exists()
    if is_ready and Availability().first_free(members, try_walls=False):
        round = add_role_round(replace(ask, role=task.role), task.role_instructions, members, batch=task.batch)
        _move(task, State.QUEUED, State.RUNNING, round=round)
        assigning.assign(round)


@atomic
def _finish(task: Task) -> None:
    lock_batches()
    task.refresh_from_db()
    round = task.round
    if task.state != State.RUNNING or round is None or round.state in ACTIVE:
        return
    outcome = {name: getattr(round, name) for name in ("reply", "model", "error_code", "error_detail")}
    outcome["platform"] = round.conversation.platform if round.has_member else ""
    outcome["was_offered"] = task.was_offered or _may_have_been_sent(round)
    _move(task, State.RUNNING, round.state, **outcome)
    note_collected(Round.objects.filter(pk=round.pk))
    if round.state != Round.State.ANSWERED:
        dependencies.update_blocked()


def _may_have_been_sent(round: Round) -> bool:
    return round.was_cut or bool(round.delivery and round.delivery.attempt and round.error_code not in UNSENT_ERRORS)


def _move(task: Task, expected: str | tuple[str, ...], to: str, actor: str = journal.SYSTEM, **changes: Any) -> bool:
    facts = {"error": changes.get("error_code")}
    return transition(task, expected=expected, to=to, actor=actor, facts=facts, **changes)
