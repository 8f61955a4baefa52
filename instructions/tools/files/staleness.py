"""What a chat knows of a file, and the refusal of a rewrite that would drop what someone else has put there since."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conductor.masking.results import mask
from conductor.text.counting import first_few
from conductor.text.encodings import Encoding, NotText, detect_encoding, printable
from conductor.text.line_matcher import LineMatcher
from instructions.errors import GuardRefusal
from instructions.tools.base import Seen, StepContext
from instructions.tools.files.access import MAX_BYTES
from instructions.tools.files.diffs import common_lines, split_lines, unified_diff

KEPT_BYTES = 1024**2
"""Of a larger file only the hash is kept, so a refusal cannot show what changed."""
SHOWN_CHARACTERS = 3000
SHOWN_FILES = 10
NOT_SHOWN = "What changed cannot be shown, so only reading all of the file counts."


def digest_of(data: bytes, size_bytes: int) -> str:
    """`data` is all of the file or, of a very large one, its start."""
    return hashlib.sha256(data[:MAX_BYTES] + str(size_bytes).encode()).hexdigest()


def seen_whole(step: StepContext, real: Path, data: bytes, size_bytes: int | None = None) -> Seen:
    path = step.folder.relative(real)
    kept = len(data) <= KEPT_BYTES and not step.withheld(path)
    return Seen(path, digest_of(data, size_bytes or len(data)), data if kept else None)


def seen_in_part(
    step: StepContext, real: Path, data: bytes, size_bytes: int, shown: range, total_lines: int | None
) -> Seen:
    """A changed file counts as read again once every line that may have changed has been shown, on any pages."""
    now = seen_whole(step, real, data, size_bytes)
    last = step.last_seen(now.path)
    if last is None or last.digest == now.digest:
        return now
    if last.newer_digest == now.digest:
        unread = last.unread_lines
    elif texts := _texts(last.content, now.content):
        unread = _changed_lines(*texts)
    else:
        unread = ((1, sys.maxsize if total_lines is None else total_lines + 1),)
    around = (((start, min(stop, shown.start)), (max(start, shown.stop), stop)) for start, stop in unread)
    unread = tuple((start, stop) for sides in around for start, stop in sides if start < stop)
    return replace(last, newer_digest=now.digest, unread_lines=unread) if unread else now


def seen_after_edit(step: StepContext, real: Path, before: bytes, after: bytes) -> tuple[Seen, ...]:
    """An edit keeps what others wrote, but does not show it. A stale file therefore stays stale."""
    last = step.last_seen(step.folder.relative(real))
    return () if last and last.digest != digest_of(before, len(before)) else (seen_whole(step, real, after),)


def refuse_stale(step: StepContext, path: str, real: Path, before: bytes) -> None:
    last = step.last_seen(step.folder.relative(real))
    size_bytes = len(before) if len(before) <= MAX_BYTES else real.stat().st_size
    if last is None or last.digest == digest_of(before, size_bytes):
        return
    refusal = (
        f"Nothing was changed: {path} is stale in this chat. Since you last read or wrote it, someone else or a job "
        "has changed it, and this write would drop that work. Use files/edit, or read what changed with files/read and "
        "then write, which one message can do."
    )
    withheld = any(map(step.withheld, step.folder.spellings(path)))
    texts = None if withheld or len(before) > KEPT_BYTES else _texts(last.content, before)
    change = texts and _describe_change(last.path, *texts)
    raise GuardRefusal(f"{refusal}\n{change}" if change else f"{refusal} {NOT_SHOWN}")


def describe_changes(step: StepContext, versions: Sequence[tuple[Seen, Seen]]) -> str:
    """For a command's result: how files that the chat knew have changed meanwhile, perhaps by a person's hand."""
    diffs, unshown, room = [], [], SHOWN_CHARACTERS
    for number, (last, now) in enumerate(versions):
        shown = number < SHOWN_FILES and not step.withheld(now.path)
        texts = _texts(last.content, now.content) if shown else None
        if texts and len(diff := _describe_change(now.path, *texts)) <= room:
            diffs.append(diff.removesuffix("\n"))
            room -= len(diff)
        else:
            unshown.append(now.path)
    notes = ["[Files that you had read changed while this ran. Keep these changes if you rewrite them.]", *diffs]
    again = f"[Read again before you rewrite, as these changed while it ran: {first_few(unshown, SHOWN_FILES)}.]"
    return "\n".join([*(notes if diffs else ()), *([again] if unshown else ())])


def _texts(old: bytes | None, new: bytes | None) -> tuple[str, str] | None:
    if old is None or new is None:
        return None
    try:
        # Saving with other line ends changes every line, which would bury the change that matters.
        one, other = (printable(detect_encoding(data).show(data)).replace("\r\n", "\n") for data in (old, new))
    except NotText:
        return None
    return one, other


def _changed_lines(old: str, new: str) -> tuple[tuple[int, int], ...]:
    """Ranges of line numbers in `new`. A deletion counts as the line that follows it, or as the last."""
    before, after = split_lines(old), split_lines(new)
    # Without their common ends, even long files are short enough to compare.
    head = common_lines(before, after)
    tail = common_lines(before[head:][::-1], after[head:][::-1])
    opcodes = LineMatcher(before[head : len(before) - tail], after[head : len(after) - tail]).get_opcodes()
    changes = ((head + start + 1, head + end + 1) for kind, _, _, start, end in opcodes if kind != "equal" and after)
    return tuple((min(start, len(after)), min(max(stop, start + 1), len(after) + 1)) for start, stop in changes)


def _describe_change(path: str, old: str, new: str) -> str:
    # Masked whole, since a hunk may hold a part of a key that no pattern would know.
    old, new = mask(old), mask(new)
    if old == new:
        return "[Only its encoding, its line ends or a masked value has changed.]"
    diff = unified_diff(path, old.encode(), new.encode(), Encoding(), Encoding())
    return diff if len(diff) <= SHOWN_CHARACTERS else f"{diff[:SHOWN_CHARACTERS]}\n[More has changed than is shown.]"
