"""What follows from one task coming after another."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, QuerySet

from bridge.rounds.models import Batch
from bridge.tasks.models import UNANSWERED, UNSTARTED, Task
from instructions.conversations.lookup import assert_in_transaction
from instructions.pipeline.stages.reply import for_model


def ready() -> QuerySet[Task]:
    """The tasks that wait only for a free member."""
    unanswered = Task.after.through.objects.filter(from_task=OuterRef("pk")).exclude(to_task__state=Task.State.ANSWERED)
    return Task.objects.filter(~Exists(unanswered), state=Task.State.QUEUED, batch__state=Batch.State.ALLOWED)


def update_blocked() -> None:
    """Block every task that comes after a failed or killed one, however far back that is, and queue the others."""
    assert_in_transaction()
    links = Task.after.through.objects.filter(from_task__state__in=UNSTARTED)
    later: defaultdict[int, set[int]] = defaultdict(set)
    reached, blocked = set(), set()
    for task, earlier, its_state in links.values_list("from_task", "to_task", "to_task__state"):
        later[earlier].add(task)
        if its_state in UNANSWERED:
            reached.add(task)
    while reached:
        blocked |= reached
        reached = {task for earlier in reached for task in later[earlier]} - blocked
    Task.objects.filter(state=Task.State.BLOCKED).exclude(pk__in=blocked).update(state=Task.State.QUEUED)
    Task.objects.filter(state=Task.State.QUEUED, pk__in=blocked).update(state=Task.State.BLOCKED)


def answers_for(task: Task) -> str:
    """The earlier tasks' answers, as the context of this one's round."""
    earlier = list(task.after.only("key", "name", "role", "reply").order_by("pk"))
    return for_model("earlier_answers", tasks=earlier, mark=task.key.hex[:8]) if earlier else ""
