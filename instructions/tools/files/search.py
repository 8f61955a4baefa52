"""files/search: the lines that match a pattern."""

import stat
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from pydantic import Field

from conductor.text import NotText, detect_encoding
from instructions.masking import mask
from instructions.tools.base import Params, Result, Risk, StepContext, tool
from instructions.tools.files.access import MAX_BYTES, counted, explained
from instructions.tools.files.matching import MAX_HITS, Matcher
from instructions.tools.files.walking import Entry, Walk, compile_glob, show_path
from instructions.workspaces.descriptors import open_file

BATCH_CHARACTERS = 4 * 2**20
SHOWN_CHARACTERS = 300
NOTES_CHARACTERS = 500
WITHHELD = "that policy withholds (use files/read to ask for one)"

Texts = dict[str, str]
"""Files' text by relative path, each with LF endings and a final newline."""


class SearchParams(Params):
    pattern: str = Field(min_length=1, max_length=2000, description="A regular expression, in Python's syntax.")
    path: str = Field(".", description="The folder or file to search, relative to the workspace.")
    glob: str | None = Field(None, min_length=1, max_length=200, description="Search only files like this, as in *.py.")
    ignore_case: bool = Field(False, description="Match upper and lower case alike.")
    literal: bool = Field(False, description="Take the pattern as plain text.")
    ignored: bool = Field(False, description="Also search what .gitignore excludes.")


@tool(
    "files/search",
    risk=Risk.READ,
    example='@conductor::files/search::{"pattern": "def main", "glob": "*.py"}',
    main="pattern",
    paths=("path",),
    slow=True,
)
def search(params: SearchParams, step: StepContext) -> Result:
    """Find matching lines, as path:line:text, in the text files that .gitignore does not exclude."""
    matcher = Matcher(params.pattern, step, literal=params.literal, ignore_case=params.ignore_case)
    real = step.folder.resolve(params.path)
    glob = compile_glob(params.glob) if params.glob else None
    walk = Walk(step, real, ignored=params.ignored)
    skipped: Counter[str] = Counter()
    lines: list[str] = []
    notes = []
    room = step.page_characters - NOTES_CHARACTERS
    with explained(params.path):
        facts = real.stat()
        entries: Iterable[Entry]
        if stat.S_ISDIR(facts.st_mode):
            entries = (each for each in walk if stat.S_ISREG(each.mode) and (not glob or walk.selects(glob, each)))
        elif any(map(step.withheld, step.folder.spellings(params.path))):
            entries, skipped[WITHHELD] = (), 1
        else:
            entries = [Entry(step.folder.relative(real), facts.st_mode, facts.st_size, 0)]
        for line in _hits(_batches(entries, step, skipped), matcher):
            if line is None or (lines and len(line) >= room):
                notes.append(
                    f"[Cut after {counted(len(lines), 'line')}. Narrow the pattern, path or glob for the rest.]"
                )
                break
            room -= len(line) + 1
            lines.append(line)
    notes += [f"[Skipped {counted(number, 'file')} {reason}.]" for reason, number in skipped.items()]
    if walk.ignored and not lines:
        notes.append(f'[{counted(walk.ignored, "ignored path")} left out. "ignored": true searches them.]')
    return Result("\n".join([*(lines or ["No matches."]), *notes, *walk.gaps()]))


def _batches(entries: Iterable[Entry], step: StepContext, skipped: Counter[str]) -> Iterator[Texts]:
    batch: Texts = {}
    size = 0
    for entry in entries:
        if step.withheld(entry.path):
            skipped[WITHHELD] += 1
        elif entry.size_bytes > MAX_BYTES:
            skipped["over 16 MiB"] += 1
        else:
            try:
                with open_file(step.folder.root, step.folder.root / entry.path) as file:
                    data = file.read(entry.size_bytes)
                text = detect_encoding(data).show(data).replace("\r\n", "\n").replace("\0", "\\x00")
            except NotText:
                skipped["with binary content"] += 1
            except OSError:
                skipped["that could not be read"] += 1
            else:
                if text:
                    batch[entry.path] = text.removesuffix("\n") + "\n"
                    size += len(text)
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = {}, 0
    yield batch


def _hits(batches: Iterable[Texts], matcher: Matcher) -> Iterator[str | None]:
    """Yield each matching line, and None where the matcher stopped counting."""
    for batch in batches:
        candidates = _find(batch, matcher)
        # Matching again on masked text keeps a pattern from guessing a secret one character at a time.
        masked = {path: mask(batch[path]) for path in candidates}
        unchanged = all(text == batch[path] for path, text in masked.items())
        for path, places in (candidates if unchanged else _find(masked, matcher)).items():
            lines = masked[path].split("\n")
            for index, column in places:
                yield f"{show_path(path)}:{index + 1}:{_excerpt(lines[index], column)}"
        if sum(map(len, candidates.values())) >= MAX_HITS:
            yield None


def _find(texts: Texts, matcher: Matcher) -> dict[str, list[tuple[int, int]]]:
    paths = list(texts)
    starts = [0, *accumulate(text.count("\n") for text in texts.values())]
    found = defaultdict(list)
    for index, column in matcher.find("".join(texts.values())) if texts else ():
        owner = bisect_right(starts, index) - 1
        found[paths[owner]].append((index - starts[owner], column))
    return found


def _excerpt(line: str, byte_column: int) -> str:
    if len(line) <= SHOWN_CHARACTERS:
        return line
    start = max(len(line.encode()[:byte_column].decode(errors="ignore")) - SHOWN_CHARACTERS // 3, 0)
    end = start + SHOWN_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
