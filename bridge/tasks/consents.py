"""The one consent that shows a batch of tasks, and the messages that they will spend."""

import textwrap
from collections import Counter

from django.db.models import Count, Prefetch

from bridge.rounds import batches
from bridge.rounds.consents import describe_reach, excerpt, sites_in_words
from bridge.rounds.models import Batch
from bridge.rounds.roles.members import members_of
from bridge.tasks.models import UNSTARTED, Task
from conductor.consent.models import Consent
from conductor.text.counting import counted

MOST_GATHERED = 100
"""Each task that joins a batch has its consent written anew, so the joining stops here."""


def batch_for(count: int, *, host: str, actor: str) -> Batch:
    """Tasks that a caller adds one by one join its batch that is still undecided, so that the person is asked once."""
    undecided = Batch.objects.filter(actor=actor, host=host, consent__state=Consent.State.PENDING)
    roomy = undecided.annotate(size=Count("tasks")).filter(size__gt=0, size__lte=MOST_GATHERED - count)
    return roomy.order_by("pk").last() or Batch.objects.create(actor=actor, host=host)


def ask(batch: Batch) -> None:
    """Ask about the batch's tasks as they are now. Call it again whenever one joins or leaves."""
    earlier = Prefetch("after", Task.objects.only("key", "name").order_by("pk"))
    waiting = batch.tasks.filter(state__in=UNSTARTED).select_related("workspace").prefetch_related(earlier)
    tasks = list(waiting.order_by("pk"))
    if not tasks:
        batches.withdraw_consent(batch)
        return
    title = f"{batch.host or 'A script'} wants to give {counted(len(tasks), 'task')} to your chats"
    one_of_each = {(task.role, str(task.members), task.workspace_id, task.role_instructions): task for task in tasks}
    detail = "\n".join([*map(_describe_role, one_of_each.values()), "", *map(_describe_task, tasks)])
    batches.ask_consent(batch, title=title, detail=detail, cost=_cost(tasks))


def _cost(tasks: list[Task]) -> str:
    by_sites = Counter(sites_in_words(task.members) for task in tasks)
    shares = "; ".join(f"{count:,} on {sites}" for sites, count in by_sites.items())
    cost = f"This spends {counted(len(tasks), 'message')}, under your accounts: {shares}."
    if any(task.workspace_id for task in tasks):
        cost += " A chat that reads a workspace spends one more each time it looks."
    return cost


def _describe_role(task: Task) -> str:
    lines = [f"Role {task.role}: {', then '.join(map(str, members_of(task.members)))}"]
    lines += [f"  {line}" for line in describe_reach([member["thread"] for member in task.members], task.workspace)]
    if task.role_instructions:
        lines.append(_quoted(task.role_instructions))
    return "\n".join(lines)


def _describe_task(task: Task) -> str:
    notes = [f"Task {task}", f"for {task.role}"]
    if earlier := ", ".join(map(str, task.after.all())):
        notes.append(f"given the answers of {earlier}")
    if task.was_offered:
        notes.append("AGAIN: a site has had it before, or may have")
    return f"{', '.join(notes)}\n{_quoted(task.task)}"


def _quoted(text: str) -> str:
    """Indented, so that no line of a task can pass for one of the consent's own."""
    return textwrap.indent(excerpt(text.strip()), "  | ", lambda line: True)
