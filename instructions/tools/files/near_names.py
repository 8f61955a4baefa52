"""The names that a model may have meant, when the one that it typed does not exist."""

import json
import re
import unicodedata
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from pathlib import Path
from posixpath import basename

from conductor.system import folders
from instructions.tools.base import StepContext
from instructions.tools.files.walking import Walk
from instructions.workspaces.descriptors import open_folder
from instructions.workspaces.folder import Folder

MOST_OFFERED = 3
MOST_COMPARED = 10_000
LEAST_LIKENESS = 0.75
_AS_TYPED = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------")


def describe_nearest_names(folder: Folder, path: str) -> str:
    """A sentence that offers a look-alike, or else the same or a similar name in any folder. It may be empty."""
    if alike := describe_look_alikes(folder, path):
        return alike
    wanted = folder.relative(folder.resolve(path)).casefold()
    by_name: dict[str, list[str]] = {}
    with suppress(OSError):
        for entry in islice(Walk(StepContext(folder), folder.root), MOST_COMPARED):
            by_name.setdefault(basename(entry.path).casefold(), []).append(entry.path)
    name = basename(wanted)
    stem = name.partition(".")[0]
    similar = get_close_matches(name, by_name, MOST_OFFERED, LEAST_LIKENESS)
    names = (
        [name] if name in by_name else {*similar, *(one for one in by_name if stem and one.partition(".")[0] == stem)}
    )
    paths = sorted(path for one in names for path in by_name[one])
    paths.sort(key=lambda path: -SequenceMatcher(None, wanted, path.casefold()).ratio())
    return f"The nearest names: {', '.join(map(json.dumps, paths[:MOST_OFFERED]))}." if paths else ""


def describe_look_alikes(folder: Folder, path: str) -> str:
    """Names that are spelt with other characters. They are in JSON's escapes, which survive being typed into a chat."""
    wanted, places = folder.resolve(path), [folder.root]
    for name in wanted.relative_to(folder.root).parts:
        places = [near for place in places for near in _entries_like(folder, place, name)][: MOST_OFFERED + 1]
    names = [json.dumps(folder.relative(place)) for place in places if place != wanted][:MOST_OFFERED]
    if not names:
        return ""
    return f'A name that looks the same does exist: {" or ".join(names)}. Give it exactly so, as "path" in JSON.'


def _entries_like(folder: Folder, place: Path, name: str) -> list[Path]:
    looks = _looks(name)
    with suppress(OSError), open_folder(folder.root, place) as descriptor:
        alike = [place / entry for entry in sorted(folders.names(descriptor)) if _looks(entry) == looks]
        return [entry for entry in alike if not folder.hides(folder.relative(entry))]
    return []


def _looks(name: str) -> str:
    if not name.isascii():
        drawn = (character for character in name if unicodedata.category(character) != "Cf")
        name = unicodedata.normalize("NFKD", "".join(drawn)).translate(_AS_TYPED)
    return re.sub(r"\s+", " ", name).strip().casefold()
