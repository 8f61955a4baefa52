"""Adding tasks to the pool, all of a request or none."""

import graphlib
import hashlib
import json
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.conf import settings

from bridge.rounds.batches import lock_batches
from bridge.rounds.models import TextState
from bridge.rounds.roles.asking import usable_members
from bridge.rounds.roles.editing import find_role
from bridge.tasks import consents, dependencies
from bridge.tasks.models import TEXT_FIELDS, UNFINISHED, Task
from conductor.access.models import Token
from conductor.db.fields import storable
from conductor.db.shortcuts import atomic
from conductor.errors import Busy, Conflict, Gone, Invalid, TooLarge
from conductor.masking.results import mask
from conductor.runtime.transitions import record_change
from instructions.workspaces.env_files import learn_every_workspaces_secrets

MOST_IN_A_REQUEST = 1000
MOST_UNFINISHED = 10_000


@dataclass(frozen=True)
class NewTask:
    task: str
    role: str
    name: str = ""
    after: tuple[str, ...] = ()
    """Each is the name of a task of the same request, or the id of one in the pool."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()


def add_tasks(new: Sequence[NewTask], *, idempotency_key: str = "", host: str = "", token: Token) -> list[Task]:
    _check(new)
    learn_every_workspaces_secrets()
    texts = [storable(mask(one.task)) for one in new]
    keys = [f"{number} {idempotency_key}" if idempotency_key else "" for number in range(len(new))]
    with atomic:
        lock_batches()
        if earlier := _earlier(new, keys):
            return earlier
        if Task.objects.filter(state__in=UNFINISHED).count() + len(new) > MOST_UNFINISHED:
            raise Busy("too_many_tasks", f"At most {MOST_UNFINISHED:,} tasks may be unfinished. Wait, or kill some.")
        roles = {name: role_fields(name) for name in dict.fromkeys(one.role for one in new)}
        names = {one.name for one in new}
        found = {name: _in_pool(name) for one in new for name in one.after if name not in names}
        batch = consents.batch_for(len(new), host=host, actor=token.actor)
        shared = {"group": uuid.uuid4(), "batch": batch, "token": token}
        tasks = Task.objects.bulk_create(
            Task(name=one.name, task=text, idempotency_key=key, digest=one.digest, **roles[one.role], **shared)
            for one, text, key in zip(new, texts, keys, strict=True)
        )
        found |= {task.name: task for task in tasks}
        links = {(task.pk, found[name].pk) for one, task in zip(new, tasks, strict=True) for name in one.after}
        Link = Task.after.through
        Link.objects.bulk_create(Link(from_task_id=later, to_task_id=first) for later, first in links)
        if links:
            dependencies.update_blocked()
        record_change("tasks.added", batch, actor=token.actor, host=host, tasks=len(tasks))
        consents.ask(batch)
        return tasks


def role_fields(name: str) -> dict[str, Any]:
    """A task's copy of its role."""
    role = find_role(name)
    members = [asdict(member) for member in usable_members(role)]
    return {"role": name, "role_instructions": mask(role.instructions), "members": members, "workspace": role.workspace}


def _check(new: Sequence[NewTask]) -> None:
    if len(new) > MOST_IN_A_REQUEST:
        raise TooLarge("too_large", f"One request adds {MOST_IN_A_REQUEST:,} tasks at most.")
    if sum(len(one.task.encode(errors="replace")) for one in new) > settings.MESSAGE_BYTES:
        raise TooLarge("too_large", "The tasks of one request may be 4 MiB in all.")
    # Names become the names of files, and some file systems ignore case.
    uses = Counter(one.name.casefold() for one in new if one.name)
    if twice := [name for name, count in uses.items() if count > 1]:
        raise Invalid("duplicate_name", f"Two tasks are named {twice[0]}. Give each its own name.")
    try:
        graphlib.TopologicalSorter({one.name: one.after for one in new if one.name}).prepare()
    except graphlib.CycleError as error:
        circle = " after ".join(reversed(error.args[1]))
        raise Invalid("dependency_cycle", f"These tasks wait for one another in a cycle: {circle}.") from None


def _earlier(new: Sequence[NewTask], keys: list[str]) -> list[Task]:
    """The tasks that the same request added before, if it has an idempotency key."""
    first = Task.objects.exclude(idempotency_key="").filter(idempotency_key__in=keys).only("group").first()
    if first is None:
        return []
    tasks = list(Task.objects.filter(group=first.group).defer(*TEXT_FIELDS).order_by("pk"))
    pairs = zip(tasks, new, strict=False)
    if len(tasks) != len(new) or any(task.digest not in ("", one.digest) for task, one in pairs):
        raise Conflict("idempotency_conflict", "This idempotency key has been used for other tasks.")
    return tasks


def _in_pool(id: str) -> Task:
    try:
        task = Task.objects.defer(*TEXT_FIELDS).get(key=uuid.UUID(id))
    except (ValueError, Task.DoesNotExist):
        advice = "Give the id of a task in the pool, or the name of one that is added with it."
        raise Invalid("unknown_task", f"after: there is no task {id!r}. {advice}") from None
    if task.text_state == TextState.ERASED:
        raise Gone("erased", f"The task {task} was collected and has since been erased, so nothing can come after it.")
    return task
