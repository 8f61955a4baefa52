"""Noticing that files which a chat has seen are no longer as it saw them.

This happens after each step: on the node that has the files, and outside the transaction that writes the reply.
"""

import functools
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.db import DatabaseError
from django.db.models import QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic
from conductor.system import folders
from instructions.conversations.lookup import lock_only
from instructions.pipeline import seen_files
from instructions.pipeline.models import SeenFile
from instructions.pipeline.news.models import NewsItem
from instructions.tools.base import Seen, StepContext
from instructions.tools.files.access import MAX_BYTES
from instructions.tools.files.staleness import digest_of
from instructions.undo.models import Change
from instructions.workspaces.descriptors import open_file

logger = logging.getLogger(__name__)

Kind = NewsItem.Kind
FILES_WATCHED = 200
"""Those that the chat saw last. Each costs one `lstat` a step."""


class Watched(NamedTuple):
    key: int
    path: str
    digest: str
    seen_at: datetime
    outdated: bool
    newer_digest: str
    noted_kind: str | None
    noted_digest: str | None


def note_changed_files(step: StepContext, just_seen: Sequence[Seen]) -> None:
    """`just_seen` is what the step itself saw, which is not stored yet."""
    fresh = {seen.path: seen for seen in just_seen}
    try:
        for file in map(Watched._make, _watched(step.conversation_id, step.workspace_id)):
            if seen := fresh.get(file.path):
                file = file._replace(digest=seen.digest, outdated=seen.outdated, newer_digest=seen.newer_digest)
            # A command's watch also returns files that it has found to be outdated.
            kind = None if seen and not seen.outdated else _what_became_of(step, file)
            if (kind, kind and file.digest) != (file.noted_kind, file.noted_digest):
                _note(step, file, kind)
    except DatabaseError as error:
        # The step's result must still be recorded, and the next step notices the same.
        logger.warning("Changed files could not be noted (%s).", type(error).__name__)


def _what_became_of(step: StepContext, file: Watched) -> str | None:
    try:
        facts = folders.stat_path(f"{step.folder.root}/{file.path}")
    except (FileNotFoundError, NotADirectoryError):
        return Kind.FILE_GONE
    except (OSError, ValueError):
        return None
    if facts.st_ctime < (file.seen_at - seen_files.TIME_ROUNDING).timestamp() and not file.outdated:
        return None
    now = _digest(step.folder.root, file.path, (facts.st_ino, facts.st_ctime_ns, facts.st_size))
    if now in (None, file.digest, file.newer_digest):
        return None
    if (file.noted_kind, file.noted_digest) == (Kind.FILE_CHANGED, file.digest):
        return Kind.FILE_CHANGED
    last = seen_files.recall(step, file.path)  # the chat knows what its own jobs wrote
    return Kind.FILE_CHANGED if last and last.digest != now else None


@functools.lru_cache(maxsize=4096)
def _digest(root: Path, path: str, version: tuple[int, int, int]) -> str | None:
    """`version` only keys the cache, so that a file is read once each time it is touched."""
    with suppress(OSError), open_file(root, root / path) as file:
        return digest_of(file.read(MAX_BYTES), os.fstat(file.fileno()).st_size)
    return None


@atomic
def _note(step: StepContext, file: Watched, kind: str | None) -> None:
    lock_only(step.conversation_id)
    NewsItem.objects.filter(file=file.key).delete()
    if kind:
        is_known = kind == Kind.FILE_GONE and _removed_it_itself(step, file.path)
        about = {"conversation_id": step.conversation_id, "file_id": file.key, "digest": file.digest}
        NewsItem.objects.create(kind=kind, is_spent=is_known, **about)


def _removed_it_itself(step: StepContext, path: str) -> bool:
    own = Change.objects.filter(checkpoint__instruction__message__conversation=step.conversation_id, path=path)
    last = own.filter(checkpoint__instruction__workspace=step.workspace_id).last()
    return last is not None and (last.state, last.kind) == (Change.State.APPLIED, "deleted")


@prepared
def _watched(conversation_id: int, workspace_id: int) -> QuerySet[SeenFile, tuple[object, ...]]:
    files = SeenFile.objects.filter(conversation=conversation_id, workspace=workspace_id).order_by("-seen_at")
    own = ("pk", "path", "digest", "seen_at", "outdated", "newer_digest")
    return files.values_list(*own, "news__kind", "news__digest")[:FILES_WATCHED]
