"""Local files as attachments. Text files are marked for the server to make one bundle of."""

import base64
import mimetypes
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hosts.driver.finding import MOST_FILES, Search, bad_input, too_many
from bridge.hosts.ports import Json, Report
from conductor.text.counting import counted, describe_size, first_few
from conductor.text.encodings import NotText, detect_encoding, printable
from conductor.text.visible import make_visible

# The server's limits, checked here so that a careless glob is not read into memory first.
TOTAL_BYTES = 20 * 2**20
MOST_UPLOADS = 20
LONE_TEXT_BYTES = 48_000
"""No site types more. A longer text that comes alone is one upload either way, so it keeps its name and its format."""
HEAD_BYTES = 64 * 2**10
SHOWN_AS_THEY_ARE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".pdf")
MOST_NAMED = 10


@dataclass(frozen=True)
class Chosen:
    path: Path
    """The real one, so that a symbolic link cannot hide from the person what they approve."""
    label: str
    size_bytes: int
    is_bundled: bool


@dataclass(frozen=True)
class Selection:
    files: list[Chosen]
    left_out: dict[str, list[str]]
    """The labels of files and folders, by reason."""

    def attachments(self) -> list[Json]:
        paths = [file.path for file in self.files]
        uses = Counter(path.name for path in paths)
        names = [path.name if uses[path.name] == 1 else _distinct_name(path, paths) for path in paths]
        try:
            return [_attachment(file, name) for file, name in zip(self.files, names, strict=True)]
        except OSError as error:
            raise bad_input(f"Cannot read {error.filename}: {error.strerror}.") from error

    def describe_left_out(self, most: int = MOST_NAMED) -> str:
        lines = (f"Left out ({reason}): {first_few(labels, most)}" for reason, labels in self.left_out.items())
        return "\n".join(lines)

    def refusal(self) -> str:
        """Why these files cannot be sent, if they cannot."""
        uploads = [file for file in self.files if not file.is_bundled]
        if self.size_bytes > TOTAL_BYTES:
            largest = [file.label for file in sorted(self.files, key=lambda file: -file.size_bytes)[:3]]
            limit = f"These files hold {self.size_bytes / 2**20:.1f} MiB, and an ask takes 20 MiB at most."
            return f"{limit} The largest are {', '.join(largest)}."
        if len(uploads) > MOST_UPLOADS:
            kind = Counter(file.path.suffix for file in uploads).most_common(1)[0][0]
            limit = f"{len(uploads):,} of these files are not text, and an ask uploads {MOST_UPLOADS} at most."
            return f"{limit} Exclude some, such as '*{kind}'."
        return ""

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files)

    def dry_run(self) -> Report:
        texts = [file for file in self.files if file.is_bundled]
        groups = {
            "One bundle, typed if it fits the site's budget and otherwise one upload": texts,
            "Each uploaded as it is": [file for file in self.files if not file.is_bundled],
        }
        lines = []
        for title, files in groups.items():
            if files:
                lines.append(f"{title}: {_amount(files)}")
                lines += [f"{file.size_bytes:>12,}  {file.label}" for file in files]
        lines += [self.describe_left_out(MOST_FILES), f"In all: {_amount(self.files)}. Nothing was sent."]
        listed = [{"path": file.label, "size": file.size_bytes, "bundled": file.is_bundled} for file in self.files]
        data = {"files": listed, "size": self.size_bytes, "left_out": self.left_out, "refusal": self.refusal() or None}
        return Report("\n".join(filter(None, [*lines, self.refusal()])), data)


def choose_files(patterns: Sequence[str], cwd: Path, exclude: Sequence[str] = ()) -> Selection:
    search = Search(cwd, exclude)
    try:
        for pattern in patterns:
            search.add(pattern)
        kinds = {path: _is_text(path) for path in search.found}
        for path, wanted in search.found.items():
            search.left_out.pop(path, None)
            if not (kinds[path] or wanted or path.suffix.lower() in SHOWN_AS_THEY_ARE):
                search.left_out[path] = "binary"
        sizes = {path: path.stat().st_size for path in search.found if path not in search.left_out}
    except OSError as error:
        raise bad_input(f"Cannot read {error.filename}: {error.strerror}.") from error
    if len(sizes) > MOST_FILES:
        raise too_many()
    texts = [path for path in sizes if kinds[path]]
    is_lone = len(texts) == 1 and sizes[texts[0]] > LONE_TEXT_BYTES
    labels = _labels([*sizes, *search.left_out], cwd.resolve())
    selection = Selection(
        [Chosen(path, labels[path], size, kinds[path] and not is_lone) for path, size in sizes.items()],
        {reason: [labels[path] for path in paths] for reason, paths in search.reasons().items()},
    )
    if patterns and not sizes:
        advice = "A file that is named by itself goes, unless it is excluded."
        raise bad_input(f"There is no file to send. {advice}\n{selection.describe_left_out()}".strip())
    return selection


def read_attachments(patterns: Sequence[str], cwd: Path, exclude: Sequence[str] = ()) -> list[Json]:
    return sendable(choose_files(patterns, cwd, exclude))


def sendable(selection: Selection) -> list[Json]:
    if refusal := selection.refusal():
        raise bad_input(refusal)
    return selection.attachments()


def _attachment(file: Chosen, name: str) -> Json:
    attachment = {
        "name": _one_line(name)[-200:],
        "media_type": mimetypes.guess_type(file.path.name)[0] or "application/octet-stream",
        "data": base64.b64encode(file.path.read_bytes()).decode(),
        "path": printable(str(file.path)),
    }
    return attachment | {"bundle_as": file.label} if file.is_bundled else attachment


def _is_text(path: Path) -> bool:
    if path.suffix.lower() in SHOWN_AS_THEY_ARE:
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    try:
        detect_encoding(head, whole=len(head) < HEAD_BYTES)
    except NotText:
        return False
    return True


def _labels(paths: Iterable[Path], cwd: Path) -> dict[Path, str]:
    """Relative paths, so that a chat does not learn the names of the folders above."""
    inside = {path: path.is_relative_to(cwd) for path in paths}
    outside = [path.parent for path, is_inside in inside.items() if not is_inside]
    other = Path(os.path.commonpath(outside)).parent if outside else cwd
    return {path: _label(path, cwd if is_inside else other) for path, is_inside in inside.items()}


def _label(path: Path, base: Path) -> str:
    name = _one_line(path.relative_to(base).as_posix())
    return f"{name}/" if os.path.isdir(path) else name  # noqa: PTH112 (Path's raises in a folder that cannot be entered)


def _one_line(name: str) -> str:
    return re.sub(r"[\n\t]", lambda found: f"⟨U+{ord(found[0]):04X}⟩", make_visible(printable(name)))


def _amount(files: Sequence[Chosen]) -> str:
    return f"{counted(len(files), 'file')}, {describe_size(sum(file.size_bytes for file in files))}"


def _distinct_name(path: Path, paths: Sequence[Path]) -> str:
    shared = os.path.commonpath([other for other in paths if other.name == path.name])
    return "__".join(path.relative_to(shared).parts)
