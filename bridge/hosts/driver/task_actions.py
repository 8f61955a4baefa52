"""The action `tasks`. Interrupting it ends only the wait: the pool goes on in the server."""

import os
import uuid
from argparse import Namespace
from pathlib import Path

from bridge.hosts.driver import task_files
from bridge.hosts.driver import tasks as pool
from bridge.hosts.driver.driver import Driver
from bridge.hosts.driver.link import Link, Unfinished
from bridge.hosts.driver.progress import Progress
from bridge.hosts.ports import Json, Report
from conductor.client import ClientError
from conductor.text.counting import counted

MOST_LISTED = 1000


class AnswerFolder:
    """Writes each answer as it comes, so that an interrupted wait has saved what there was."""

    def __init__(self, folder: Path, link: Link) -> None:
        task_files.make_folder(folder)
        self._folder, self._link = folder, link
        self._seen: set[str] = set()
        self._written = 0

    def save(self, tasks: list[Json]) -> None:
        for task in tasks:
            if task["state"] == "answered" and task["id"] not in self._seen:
                self._seen.add(task["id"])
                if (whole := self._link.get(f"/tasks/{task['id']}"))["reply"] is not None:
                    task_files.write_answer(self._folder, whole)
                    self._written += 1

    def __str__(self) -> str:
        erased = len(self._seen) - self._written
        lost = f" {erased:,} more were collected earlier, and have since been erased." if erased else ""
        return f"Wrote {counted(self._written, 'answer')} to {self._folder}.{lost}"


def tasks(driver: Driver, options: Namespace) -> Report:
    link, verb = driver.link(options.timeout), options.verb
    if verb != "list" and not options.subject:
        wanted = "a file of tasks" if verb == "add" else "the id of a task or a group; `tasks` lists them"
        raise ClientError("bad_input", f"`tasks {verb}` needs {wanted}.")
    new = task_files.read_tasks(_local(driver, options.subject), options.role) if verb == "add" else []
    folder = AnswerFolder(_local(driver, options.out), link) if options.out else None
    id = options.subject
    if verb == "add":
        group = pool.add(new, driver.host.identity.name, uuid.uuid4().hex, link)
        id, found = group["id"], group["tasks"]
    elif verb in ("retry", "kill"):
        found = pool.tasks_in(link.post(f"{pool.path_of(id, link)}/{verb}"))
    elif id:
        found = pool.tasks_in(link.get(pool.path_of(id, link)))
    else:
        found = link.get("/tasks", limit=MOST_LISTED)["items"][::-1]
    if verb == "wait" or (folder and verb in ("add", "retry")):
        return _wait(id, link, folder)
    if verb in ("add", "retry") and found[0]["waiting_for"] == "consent":
        Progress(link).show(found[0])
        found = pool.tasks_in(link.get(pool.path_of(id, link)))
    if folder:
        folder.save(found)
    return _report(found, folder)


def _wait(id: str, link: Link, folder: AnswerFolder | None) -> Report:
    link.ui.notify(f"The tasks go on if this is stopped, and `tasks wait {id}` waits again.")
    try:
        found = pool.follow(id, link, on_look=folder.save if folder else lambda tasks: None)
    finally:
        link.ui.status(None)
    report = _report(found, folder)
    if any(task["state"] != "answered" for task in found):
        code = "failed" if link.seconds_left else "timeout"
        raise Unfinished(code, f"Not all are answered.\n{report.text}", report.data)
    return report


def _report(tasks: list[Json], folder: AnswerFolder | None) -> Report:
    if not tasks:
        return Report("The pool is empty. `tasks add FILE` adds to it.", {"tasks": []})
    return Report(pool.describe(tasks) + (f"\n{folder}" if folder else ""), {"tasks": tasks})


def _local(driver: Driver, name: str) -> Path:
    return driver.host.identity.cwd / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for a name such as `~notes`)
