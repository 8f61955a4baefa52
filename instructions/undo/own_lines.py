"""A file as a chat's changes alone would have left it, when others worked on it between them."""

import io
from collections.abc import Sequence
from contextlib import suppress

from conductor.text.line_matcher import LineMatcher
from instructions.undo.patches import is_stored
from instructions.undo.store import Damaged, Store
from instructions.undo.versions import Difference, Version


class _Entangled(Exception):
    """The chat changed what someone else had written, so its change means nothing without theirs."""


def own_version(store: Store, differences: Sequence[Difference]) -> Version | None:
    """These changes to one path, applied to the first one's old version. None if they cannot be told apart."""
    own = differences[0].new
    with suppress(_Entangled, Damaged):
        for _, old, new in differences[1:]:
            own = new if own.matches(old) or not (old.exists and new.exists) else _carry_over(store, old, new, own)
        return own
    return None


def _carry_over(store: Store, old: Version, new: Version, own: Version) -> Version:
    before, after, mine = (_lines(store, version) for version in (old, new, own))
    # For each line of `before`: where it is in `mine`, if it is there, and where a line that follows it belongs.
    places: dict[int, int] = {}
    following = {-1: 0}
    for kind, start, end, my_start, my_end in LineMatcher(before, mine).get_opcodes():
        for line in range(start, end):
            following[line] = my_end
            if kind == "equal":
                places[line] = my_start + line - start
                following[line] = places[line] + 1
    for kind, start, end, new_start, new_end in reversed(LineMatcher(before, after).get_opcodes()):
        if kind == "equal":
            continue
        if any(line not in places for line in range(start, end)):
            raise _Entangled
        for line in reversed(range(start, end)):
            del mine[places[line]]
        at = places[start] if start < end else following[start - 1]
        mine[at:at] = after[new_start:new_end]
    if not all(line.endswith("\n") for line in mine[:-1]):
        raise _Entangled
    content = "".join(mine).encode("latin-1")
    return Version(own.mode if old.mode == new.mode else new.mode, store.put(content), len(content))


def _lines(store: Store, version: Version) -> list[str]:
    if not is_stored(version) or b"\0" in (content := store.get(version.blob)):
        raise _Entangled
    return io.StringIO(content.decode("latin-1"), newline="\n").readlines()  # which keeps any bytes
