"""The task pool as a board, and one task's page."""

from dataclasses import dataclass

from django.contrib import messages
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.console import attention
from bridge.console.layout import show
from bridge.deliveries.models import EXPLANATIONS
from bridge.rounds.consents import BATCH_KIND
from bridge.rounds.models import TextState
from bridge.rounds.roles.availability import forget_walls, walls
from bridge.rounds.status import RoundStatus
from bridge.tasks import status
from bridge.tasks.models import UNANSWERED, UNFINISHED, Task
from conductor.console.actions import STEER, actor_of, go_back, require

MOST_IN_A_COLUMN = 20
HEAD_CHARACTERS = 140
# What is to come is shown oldest first, and what has ended newest first.
COLUMNS = (
    ("Queued", (Task.State.QUEUED,), "pk"),
    ("Running", (Task.State.RUNNING,), "pk"),
    ("Stopped", (Task.State.BLOCKED, *UNANSWERED), "-pk"),
    ("Answered", (Task.State.ANSWERED,), "-pk"),
)
WAITS = {
    "consent": "your approval",
    "tasks": "earlier tasks",
    "member": "a free member",
    "answer": "the answer",
    "delivery": "the browser",
    "steps": "the chat's steps",
}


@dataclass(frozen=True)
class Card:
    task: Task
    status: RoundStatus

    @property
    def platform(self) -> str:
        return status.platform_of(self.task)

    @property
    def waits_for(self) -> str:
        return WAITS.get(self.status.waiting_for or "", "")

    @property
    def can_be_killed(self) -> bool:
        return self.task.state in UNFINISHED

    @property
    def can_be_retried(self) -> bool:
        return self.task.state in UNANSWERED and self.task.text_state != TextState.ERASED


def board(request: HttpRequest) -> HttpResponse:
    require(request, "bridge.view_task")
    counts, statuses = status.count_by_state(Task.objects.all()), status.Statuses()
    columns = []
    for title, states, order in COLUMNS:
        tasks = _tasks().filter(state__in=states).defer("reply").order_by(order)[:MOST_IN_A_COLUMN]
        count = sum(counts.get(state, 0) for state in states)
        cards = [Card(task, statuses.of(task)) for task in tasks]
        columns.append({"title": title, "count": count, "cards": cards, "more": count - len(cards)})
    return show(
        request,
        "board",
        "Task board",
        columns=columns if counts else [],
        walls={site: EXPLANATIONS[reason] for site, reason in walls().items()},
        cards=attention.first_cards(kind=BATCH_KIND)[0] if request.user.has_perm("conductor.view_consent") else [],
    )


def task(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "bridge.view_task")
    row = get_object_or_404(_tasks(), pk=pk)
    return show(request, "task", f"Task {row}", card=Card(row, status.Statuses().of(row)))


def try_sites(request: HttpRequest) -> HttpResponse:
    require(request, STEER)
    forget_walls(actor=actor_of(request))
    messages.success(request, "These sites will be tried again.")
    return go_back(request)


def _tasks() -> QuerySet[Task]:
    return status.with_status_rows(Task.objects.all()).annotate(head=Left("task", HEAD_CHARACTERS + 1))
