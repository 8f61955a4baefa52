"""Adding tasks to the pool, and following them."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping

from bridge.hosts.driver.link import Link, segment
from bridge.hosts.driver.progress import FINAL, Progress, describe_wait, needs_person
from bridge.hosts.ports import Json
from conductor.client import ClientError
from conductor.text.visible import make_visible

LOOK_SECONDS = 1


def add(tasks: list[Json], host: str, key: str, link: Link) -> Json:
    """Return their group. The key makes it safe to post again."""
    return dict(link.post("/task-groups", {"tasks": tasks, "host": host, "idempotency_key": key}))


def path_of(id: str, link: Link) -> str:
    """The route of the group or the task that has this id."""
    try:
        uuid.UUID(id)
    except ValueError:
        raise ClientError("bad_input", f"{id!r} is not a task's or a group's whole id. `tasks` lists them.") from None
    for path in (f"/task-groups/{segment(id)}", f"/tasks/{segment(id)}"):
        if link.find(path):
            return path
    raise ClientError("bad_input", f"There is no task or group {id}. `tasks` lists them.")


def tasks_in(answer: Json) -> list[Json]:
    return list(answer.get("tasks", [answer]))


def follow(
    id: str, link: Link, *, until_person: bool = False, on_look: Callable[[list[Json]], None] = lambda tasks: None
) -> list[Json]:
    """Return the tasks once none can go on, or the time is up; with `until_person`, also when one needs a person."""
    path, progress, counts = path_of(id, link), Progress(link), ""
    while True:
        on_look(tasks := tasks_in(link.get(path)))
        moving = [task for task in tasks if task["state"] not in FINAL and task["error_code"] != "earlier_task"]
        stuck = next(filter(needs_person, moving), None)
        if not moving or not link.seconds_left or (stuck and until_person):
            return tasks
        if counts != (counts := describe_counts(Counter(task["state"] for task in tasks))):
            link.ui.status(counts)
        if stuck:
            progress.show(stuck)
        link.check()
        time.sleep(min(LOOK_SECONDS, link.seconds_left))


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items()))


def describe(tasks: list[Json]) -> str:
    """A line for each task under its group, what the person has to do, and the totals."""
    width = max(len(task["name"] or "") for task in tasks)
    lines, group = [], None
    for task in tasks:
        if group != (group := task["group"]):
            lines.append(f"Group {group}")
        who = " on ".join(filter(None, [task["role"], task["platform"]]))
        note = task["error"] or (f"waits for {task['waiting_for']}" if task["waiting_for"] else "")
        cells = [task["id"], (task["name"] or "").ljust(width), task["state"].ljust(8), who, note]
        lines.append(make_visible("  " + "  ".join(filter(None, cells))))
    lines += dict.fromkeys(describe_wait(task) for task in tasks if task["waiting_for"] == "consent")
    return "\n".join([*lines, describe_counts(Counter(task["state"] for task in tasks))])
