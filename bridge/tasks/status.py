"""What a task is waiting for. It is worked out from other rows, and not stored."""

from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models import Count, Exists, OuterRef, Prefetch, QuerySet
from django.utils import timezone

from bridge.browsers.connections import connected
from bridge.deliveries.models import EXPLANATIONS
from bridge.rounds.models import ACTIVE, Batch, Round
from bridge.rounds.roles.availability import walls
from bridge.rounds.roles.models import Role
from bridge.rounds.status import NO_BROWSER, RoundStatus, status_of
from bridge.tasks.models import UNANSWERED, UNFINISHED, Task
from conductor.text.counting import first_few
from instructions.conversations.holds import everything_is_paused
from instructions.conversations.models import Conversation

CLOSING_TIME = timedelta(minutes=10)
MOST_CLOSED = 50


def with_status_rows(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Load what `Statuses` reads, in a few queries for any number of tasks."""
    earlier = Prefetch("after", Task.objects.only("key", "name", "state").order_by("pk"))
    return tasks.select_related("batch").prefetch_related(earlier).defer("task", "role_instructions")


class Statuses:
    """Tells the status of many tasks, and looks only once at what they share."""

    def of(self, task: Task) -> RoundStatus:
        if task.state not in UNFINISHED:
            return RoundStatus(task.state, None, task.error_code or None, task.error or None)
        if task.state == Task.State.RUNNING:
            return _of_running(task)
        if task.batch.state == Batch.State.WAITING:
            return RoundStatus(task.state, "consent", consent_id=task.batch.consent_id)
        if task.state == Task.State.BLOCKED:
            causes = [f"{one} ({one.state})" for one in task.after.all() if one.state in (*UNANSWERED, task.state)]
            error = f"It comes after {first_few(causes, 5)}. Retry the task that failed, or kill this one."
            return RoundStatus(task.state, "person", "earlier_task", error)
        if not self._has_browser:
            return RoundStatus(task.state, "browser", "no_browser", NO_BROWSER)
        if any(one.state != Task.State.ANSWERED for one in task.after.all()):
            return RoundStatus(task.state, "tasks")
        if self._is_paused:
            return RoundStatus(task.state, "person", "paused", "You paused everything.")
        sites = dict.fromkeys(member["platform"] for member in task.members)
        if all(site in self._walls for site in sites):
            error = " ".join(f"{site}: {EXPLANATIONS[self._walls[site]]}" for site in sites)
            return RoundStatus(task.state, "member", self._walls[next(iter(sites))], error)
        return RoundStatus(task.state, "member")

    @cached_property
    def _has_browser(self) -> bool:
        return connected().exists()

    @cached_property
    def _is_paused(self) -> bool:
        return everything_is_paused()

    @cached_property
    def _walls(self) -> dict[str, str]:
        return walls()


def platform_of(task: Task) -> str:
    """The site that has the task, or had it last."""
    if task.state == Task.State.RUNNING and task.round and task.round.has_member:
        return task.round.conversation.platform
    return task.platform


def finished_chats(among: QuerySet[Conversation]) -> list[Conversation]:
    """The conversations that were opened for the latest answered tasks, and in which nothing has been asked since."""
    rounds = Round.objects.filter(
        conversation__in=among, batch__isnull=False, has_member=True, state=Round.State.ANSWERED
    )
    later = Round.objects.filter(conversation=OuterRef("conversation"), pk__gt=OuterRef("pk"))
    latest = rounds.filter(~Exists(later), changed_at__gt=timezone.now() - CLOSING_TIME).order_by("-changed_at")
    found = latest.select_related("conversation").only("thread", "members", "conversation")[:MOST_CLOSED]
    return [one.conversation for one in found if all(member["thread"] != one.thread for member in one.members)]


def count_by_state(tasks: QuerySet[Task]) -> dict[str, int]:
    return dict(tasks.order_by().values_list("state").annotate(Count("pk")))


def pool_section() -> dict[str, Any]:
    """The pool's part of `GET /status`. It reads only the index on the state, so a long queue costs next to nothing."""
    unfinished = Task.objects.filter(state__in=UNFINISHED)
    return {"tasks": count_by_state(unfinished), "roles": list(Role.objects.values_list("name", flat=True))}


def _of_running(task: Task) -> RoundStatus:
    if task.round is None or task.round.state not in ACTIVE:  # the task is about to follow its round
        return RoundStatus(task.state, "answer")
    now = status_of(task.round)
    state = Task.State.BLOCKED if now.state == Task.State.BLOCKED else task.state
    return RoundStatus(state, now.waiting_for, now.error_code, now.error, now.consent_id)
