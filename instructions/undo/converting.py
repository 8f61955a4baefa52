"""Turning the checkpoints of release 0.1.0, each a pair of git commits, into changes."""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any

from conductor.db.shortcuts import atomic
from instructions.undo.disk import Disk
from instructions.undo.ledger import DAMAGED, checkpoints_in
from instructions.undo.models import FOLDER, Change, Checkpoint
from instructions.undo.reasons import Reason
from instructions.undo.store import Damaged, Store
from instructions.undo.versions import NOTHING, Difference, Version, bare_folder, folders_above


def convert_checkpoints(store: Store) -> None:
    """Convert all that this store holds. They go together, since one may have recorded another's changes."""
    found: dict[Checkpoint, list[Difference] | None] = {}
    for checkpoint in checkpoints_in(store).exclude(before="").select_related("instruction"):
        found[checkpoint] = None
        with suppress(Damaged):
            found[checkpoint] = list(_differences(store, checkpoint))
    taken_back = _taken_back(store, found)
    with atomic:
        for checkpoint, differences in found.items():
            if differences is None:
                checkpoint.files.update(state=Change.State.LOST, reason=Reason.DROPPED)
                checkpoint.gap = DAMAGED
            else:
                Change.with_folders.filter(checkpoint=checkpoint).delete()
                changes = Change.with_folders.bulk_create(_changes(store, checkpoint, found, taken_back))
                checkpoint.change_count = sum(change.kind != FOLDER for change in changes)
            checkpoint.before = ""
            checkpoint.save()
    shutil.rmtree(store.path / "refs/snapshots", ignore_errors=True)
    for name in ("index", "memory.json"):
        (store.path / name).unlink(missing_ok=True)


def _taken_back(store: Store, found: dict[Checkpoint, Any]) -> set[tuple[Checkpoint, str]]:
    """The changes that were really undone. That release stored only when an undo was tried, and not what it kept.

    So go back in time through the steps and the undos. An undo worked if it left the path as the step had found it.
    """
    tried = [checkpoint for checkpoint in found if checkpoint.undone_at]
    if not tried:
        return set()
    held = {each.path: _look(store, each.path) for checkpoint in tried for each in found[checkpoint] or ()}
    since = Change.with_folders.filter(checkpoint__in=checkpoints_in(store).filter(before="")).exclude(old=[])
    held |= {change.difference.path: change.difference.old for change in since.order_by("-pk")}
    events = [(one.undone_at, True, one) for one in tried] + [(one.instruction.started_at, False, one) for one in found]
    undone = set()
    for _, is_undo, checkpoint in sorted(filter(itemgetter(0), events), key=itemgetter(0), reverse=True):
        for path, old, new in found[checkpoint] or ():
            if not is_undo:
                held[path] = old
            elif held[path].matches(old):
                held[path] = new
                undone.add((checkpoint, path))
    return undone


def _changes(
    store: Store, checkpoint: Checkpoint, found: dict[Checkpoint, Any], taken_back: set[tuple[Checkpoint, str]]
) -> Iterator[Change]:
    step, own = checkpoint.instruction, _written(store, checkpoint)
    theirs, shared = set(), set()
    for other, differences in found.items():
        if other != checkpoint and _overlap(step, other.instruction):
            theirs |= _written(store, other)
            shared |= set() if other.instruction.writes else {each.path for each in differences or ()}
    for each in found[checkpoint]:
        if each.path in own or not (own or each.path in theirs):
            doubt = Reason.OVERLAP if not own and each.path in shared else "" if checkpoint.after else Reason.CUT_OFF
            change = Change.of(checkpoint, each, doubt)
            if (checkpoint, each.path) in taken_back:
                change.state, change.displaced = Change.State.UNDONE, each.new
            yield change


def _written(store: Store, checkpoint: Checkpoint) -> set[str]:
    paths = [real for path in checkpoint.instruction.writes for real in store.folder.spellings(path)]
    return {*paths, *(above for path in paths for above in folders_above(path))}


def _overlap(one: Any, other: Any) -> bool:
    times = (one.started_at, one.finished_at, other.started_at, other.finished_at)
    return all(times) and one.started_at < other.finished_at and other.started_at < one.finished_at


def _look(store: Store, path: str) -> Version:
    with suppress(OSError):
        return Disk(store).look(path)
    return NOTHING


def _differences(store: Store, checkpoint: Checkpoint) -> Iterator[Difference]:
    before, notes = _load(store, checkpoint.before)
    if checkpoint.after:
        after, later_notes = _load(store, checkpoint.after)
    else:  # the step was cut off
        after, later_notes = before | {path: _look(store, path) for path, one in before.items() if one.blob}, notes
    # A file that a snapshot did not look at is never taken to have been absent.
    unseen_before, unseen_after = ({*each["ignored"], *each["skipped"]} for each in (notes, later_notes))
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path, NOTHING), after.get(path, NOTHING)
        above = {"", *(folder.rstrip("/") for folder in folders_above(path))}
        overlooked = not old.exists and above & unseen_before and path not in notes["absent"]
        overlooked = overlooked or (not new.exists and above & unseen_after and old.uncaptured)
        # Of an ignored path, only its vanishing is known. One that came into view has not changed.
        if old.ignored and (new.exists or f"{path}/" in after):
            continue
        if not (old.matches(new) or overlooked or (new.ignored and not old.exists)):
            yield Difference(path, old, new)


def _load(store: Store, commit: str) -> tuple[dict[str, Version], dict[str, Any]]:
    notes = json.loads(store.get(commit).partition(b"\n\n")[2])
    files = {}
    for kind in ("ignored", "skipped"):
        for path, identity in notes[kind].items():
            mtime = int(identity.partition(":")[2] or 0)
            files[path] = Version(stat.S_IFREG, mtime=mtime, ignored=kind == "ignored")
    files = {path: one for path, one in files.items() if path and "__pycache__" not in path}
    files |= dict(_tree(store, notes["tree"], ""))
    files |= {f"{path}/": bare_folder(stat.S_IFDIR | 0o777) for path in notes["empty"]}
    for path, mode in notes["private"].items():
        for name in {path, f"{path}/"} & files.keys():
            files[name] = files[name]._replace(mode=stat.S_IFMT(files[name].mode) | mode)
    return files, notes


def _tree(store: Store, name: str, prefix: str) -> Iterator[tuple[str, Version]]:
    """Each entry of a git tree is its mode in octal, a space, its name, a NUL and the 20 bytes of its id."""
    content, start = store.get(name), 0
    while start < len(content):
        end = content.index(b"\0", start)
        mode, _, child = os.fsdecode(content[start:end]).partition(" ")
        blob, start = content[end + 1 : end + 21].hex(), end + 21
        if stat.S_ISDIR(int(mode, 8)):
            yield f"{prefix}{child}/", bare_folder(stat.S_IFDIR | 0o777)
            yield from _tree(store, blob, f"{prefix}{child}/")
        else:
            yield prefix + child, Version(int(mode, 8), blob)
