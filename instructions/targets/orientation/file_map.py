"""A map of the project: a line for each folder, nearest first, for as long as there is room."""

import heapq
import stat
import time
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from instructions.artifacts.paging import typed_length
from instructions.targets.orientation.access import Access
from instructions.tools.base import StepContext
from instructions.tools.files.walking import Walk, WalkedPath, show_path

MOST_ENTRIES = 2000
"""Of a folder with more, the rest are not even counted."""
WALKING_SECONDS = 2
LINE_CHARACTERS = 900
COUNT_ROOM = 30
NOT_OPENED = {"venv", "vendor", "target", "dist", "build"}
OPENED_LATE = {"docs", "doc", "examples", "test", "tests", "testing", "migrations", "locale", "static", "assets"}


def map_of(access: Access, room: int) -> list[str]:
    lines: list[str] = []
    queue = [(0, ".")]
    deadline = time.monotonic() + WALKING_SECONDS
    while queue and room > 2 * COUNT_ROOM and time.monotonic() < deadline:
        rank, path = heapq.heappop(queue)
        if not (entries := _entries(access, path)):
            continue
        folders = [entry.path for entry in entries if stat.S_ISDIR(entry.mode)]
        # A folder that only leads on, as in src/main/java/org, needs no line and is no further away.
        leads_on = path != "." and len(entries) == len(folders) == 1
        if not leads_on:
            line = _line(path, entries, min(room, LINE_CHARACTERS))
            if (room := room - typed_length(line) - 1) >= 0:
                lines.append(line)
        for folder in folders:
            name = PurePosixPath(folder).name
            if name not in NOT_OPENED and not name.startswith("."):
                heapq.heappush(queue, (rank + (0 if leads_on else 3 if name in OPENED_LATE else 1), folder))
    return sorted(lines, key=lambda line: (not line.startswith("./: "), line.partition(": ")[0]))


def _entries(access: Access, path: str) -> list[WalkedPath]:
    """Folders first and dot files last, since a line that is too long loses its end."""
    found = []
    with suppress(OSError):
        if access.may_name(path):
            walk = Walk(StepContext(access.folder), access.folder.root / path, depth=1)
            found = [entry for entry in islice(walk, MOST_ENTRIES) if access.may_name(entry.path)]
    return sorted(found, key=lambda entry: (_label(entry).startswith("."), not stat.S_ISDIR(entry.mode)))


def _line(path: str, entries: list[WalkedPath], room: int) -> str:
    start = f"{show_path(path)}/: "
    room -= typed_length(start) + COUNT_ROOM
    labels: list[str] = []
    for label in map(_label, entries):
        if (room := room - typed_length(label) - 2) < 0:
            labels.append(f"and {len(entries) - len(labels):,}{'+' if len(entries) == MOST_ENTRIES else ''} more")
            break
        labels.append(label)
    return start + ", ".join(labels)


def _label(entry: WalkedPath) -> str:
    name = show_path(PurePosixPath(entry.path).name)
    if stat.S_ISDIR(entry.mode):
        return f"{name}/"
    return f"{name} {round(entry.size_bytes / 1000):,}K" if entry.size_bytes >= 1000 else name
