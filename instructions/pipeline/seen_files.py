"""Remembering each file as a chat last saw it, and keeping that in step with the chat's own commands and jobs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from conductor.db.fields import storable
from conductor.db.prepared import prepared, update
from conductor.journal.retention import delete_in_batches, past_retention
from conductor.system import folders
from instructions.pipeline.models import Instruction, SeenFile
from instructions.pipeline.rewrites import PROMPTLY, Rewrites, rewrites_of
from instructions.tools.base import Result, Seen, StepContext
from instructions.tools.files.access import MAX_BYTES
from instructions.tools.files.staleness import describe_changes, seen_whole
from instructions.tools.jobs.models import Job
from instructions.undo.models import Change
from instructions.workspaces.descriptors import open_file
from instructions.workspaces.folder import Folder

CONTENT_BYTES = 16 * 1024**2
"""Past this, the files that were seen longest ago keep only their hash."""
TIME_ROUNDING = timedelta(seconds=2)
"""File systems round a file's time down, so one that was saved just after the chat saw it may seem older."""


def remember(step: Instruction, files: Iterable[Seen]) -> None:
    chat, workspace = step.message.conversation_id, step.workspace_id
    # A read may take seconds, and a save during it must count as later.
    seen_at = step.started_at if step.started_at and not step.changes else timezone.now()
    for seen in files:
        assert workspace, "only a step in a workspace sees files"
        path = storable(seen.path)
        fields = vars(seen) | {"path": path, "seen_at": seen_at}
        if rows := _row_of(chat, workspace, path):
            update(rows[0], fields)
        else:
            SeenFile.objects.create(conversation_id=chat, workspace_id=workspace, **fields)


def recall(step: StepContext, path: str) -> Seen | None:
    """The file as the chat last saw it or, if a job of its own has changed it since, as it is now."""
    for row in _row_of(step.conversation_id, step.workspace_id, storable(path)):
        if _changed_by_own_job(row, step.folder) and not _changed_by_others(step, path, row.seen_at):
            return _look(step, path)
        content = None if row.content is None else bytes(row.content)
        unread = tuple((start, stop) for start, stop in row.unread_lines)
        return Seen(path, row.digest, content, row.outdated, row.newer_digest, unread)
    return None


@dataclass(frozen=True)
class Watch:
    """Made just before a command. What the command does to files that the chat knows, the chat knows too."""

    step: StepContext
    rewrites: Rewrites
    started_at: datetime
    known: dict[str, datetime | None]
    """When each file that nobody else has changed was last touched."""
    noticed: list[Seen]

    @classmethod
    def start(cls, step: StepContext, command: str, cwd: str) -> "Watch":
        watch = cls(step, rewrites_of(command, cwd, str(step.folder.root)), timezone.now(), {}, [])
        for path, seen_at in _known_files(step.conversation_id, step.workspace_id):
            touched_at = _touched_at(step.folder, path)
            may_have_changed = touched_at and touched_at > seen_at - TIME_ROUNDING
            if may_have_changed and (last := recall(step, path)) and (now := _look(step, path)):
                if last.digest != now.digest:
                    watch.noticed.append(replace(last, outdated=True))
                    continue
                watch.noticed.append(now)
            watch.known[path] = touched_at
        return watch

    def finish(self, result: Result) -> Result:
        """A change that may be the command's or a person's counts as the chat's own, and the result shows it."""
        changed = (path for path, was in self.known.items() if _touched_at(self.step.folder, path) != was)
        own = [now for path in changed if self._wrote(path) and (now := _look(self.step, path))]
        doubtful = ((recall(self.step, now.path), now) for now in own if not self._plainly_wrote(now.path))
        note = describe_changes(
            self.step, [(last, now) for last, now in doubtful if last and last.digest != now.digest]
        )
        text = f"{result.text.rstrip()}\n{note}".lstrip("\n") if note else result.text
        return replace(result, text=text, seen=(*self.noticed, *own, *self._moved()))

    def _wrote(self, path: str) -> bool:
        possible = self.rewrites.may_explain(path) or self._plainly_wrote(path)
        return possible and not _changed_by_others(self.step, path, self.started_at)

    def _plainly_wrote(self, path: str) -> bool:
        touched_at = _touched_at(self.step.folder, path)
        return touched_at is not None and self.rewrites.explain(path, touched_at - self.started_at)

    def _moved(self) -> Iterator[Seen]:
        """What the chat knows of a file, or has missed of it, goes with the file."""
        if not self.rewrites.moves:
            return
        step = self.step
        rows = SeenFile.objects.filter(conversation=step.conversation_id, workspace=step.workspace_id)
        for source in rows.values_list("path", flat=True):
            for path in self.rewrites.destinations(source):
                touched_at = _touched_at(step.folder, path)
                arrived = touched_at and (touched_at >= self.started_at or not _touched_at(step.folder, source))
                if not arrived or not (now := _look(step, path)) or not (last := recall(step, source)):
                    continue
                yield now if source in self.known and self._wrote(path) else replace(last, path=path)


def prune() -> None:
    delete_in_batches(past_retention(SeenFile.objects.only("pk"), "seen_at"))
    kept, total = SeenFile.objects.exclude(content=None), 0
    for seen_at, size in kept.order_by("-seen_at").values_list("seen_at", Length("content")):
        if (total := total + size) > CONTENT_BYTES:
            kept.filter(seen_at__lte=seen_at).update(content=None)
            return


@prepared
def _row_of(conversation_id: int, workspace_id: int, path: str) -> QuerySet[SeenFile]:
    return SeenFile.objects.filter(conversation=conversation_id, workspace=workspace_id, path=path)


@prepared
def _known_files(conversation_id: int, workspace_id: int) -> QuerySet[SeenFile, tuple[str, datetime]]:
    rows = SeenFile.objects.filter(conversation=conversation_id, workspace=workspace_id, outdated=False)
    return rows.values_list("path", "seen_at")


def _look(step: StepContext, path: str) -> Seen | None:
    real = step.folder.root / path
    with suppress(OSError), open_file(step.folder.root, real) as file:
        return seen_whole(step, real, file.read(MAX_BYTES), os.fstat(file.fileno()).st_size)
    return None


def _touched_at(folder: Folder, path: str) -> datetime | None:
    """The ctime, which no program can set back."""
    with suppress(OSError, ValueError):
        return datetime.fromtimestamp(folders.stat_path(folder.root / path).st_ctime, UTC)
    return None


def _changed_by_others(step: StepContext, path: str, since: datetime) -> bool:
    """Whether undo's records show another chat, or an undo, at work on the file since then."""
    steps = Instruction.objects.filter(Q(finished_at=None) | Q(finished_at__gt=since))
    theirs = Q(checkpoint__instruction__in=steps.exclude(message__conversation=step.conversation_id))
    changes = Change.objects.filter(path=path, checkpoint__instruction__workspace=step.workspace_id)
    return changes.filter(theirs | Q(checkpoint__undone_at__gt=since)).exists()


def _changed_by_own_job(row: SeenFile, folder: Folder) -> bool:
    touched_at = _touched_at(folder, row.path)
    if row.outdated or touched_at is None or touched_at <= row.seen_at:
        return False
    jobs = Job.objects.filter(conversation=row.conversation_id, workspace=row.workspace_id, started_at__lt=touched_at)
    jobs = jobs.filter(Q(ended_at=None) | Q(ended_at__gte=touched_at)).defer("tail")
    return any(_job_wrote(job, folder, row.path, touched_at) for job in jobs)


def _job_wrote(job: Job, folder: Folder, path: str, touched_at: datetime) -> bool:
    """A job may run for hours and shows the chat no changes. So a doubtful one counts only at its start or its end."""
    rewrites, exited = rewrites_of(job.command, ".", str(folder.root)), job.state == Job.State.EXITED
    if rewrites.explain(path, touched_at - job.started_at, ended=exited):
        return True
    if not (exited and job.ended_at and rewrites.may_explain(path)):
        return False
    return min(touched_at - job.started_at, job.ended_at - touched_at) < PROMPTLY
