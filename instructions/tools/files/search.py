"""files/search: the lines that match a pattern."""

import stat
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from pydantic import Field

from conductor.masking.results import mask
from conductor.text.counting import counted
from conductor.text.encodings import NotText, detect_encoding
from instructions.tools.base import Params, Result, Risk, StepContext, Uses, tool
from instructions.tools.files.access import MAX_BYTES, explained
from instructions.tools.files.documents import binary_kind_of
from instructions.tools.files.line_ranges import around
from instructions.tools.files.matching import MAX_HITS, Matcher
from instructions.tools.files.selecting import DENIED, refuse_glob_as_path
from instructions.tools.files.walking import Walk, WalkedPath, compile_glob, show_path
from instructions.workspaces.descriptors import open_file

BATCH_CHARACTERS = 4 * 2**20
SHOWN_CHARACTERS = 300
NOTES_CHARACTERS = 500
WITHHELD = "that policy withholds (use files/read to ask for one)"
DOCUMENT = "in PDF, docx or xlsx, whose text only files/read gives"
MASKED = "[Secrets are masked before the search, so a password or key is never found. Search for the name beside it.]"

Texts = dict[str, str]
"""Files' text by relative path, each with LF endings and a final newline."""


class SearchParams(Params):
    pattern: str = Field(min_length=1, max_length=2000, description="A regular expression, in Python's syntax.")
    path: str = Field(".", description="The folder or file to search, relative to the workspace.")
    glob: str | None = Field(None, min_length=1, max_length=200, description="Search only files like this, as in *.py.")
    ignore_case: bool = Field(False, description="Match upper and lower case alike.")
    literal: bool = Field(False, description="Take the pattern as plain text.")
    ignored: bool = Field(False, description="Also search installed packages and what .gitignore excludes.")
    context: int = Field(0, ge=0, le=1000, description="How many lines to show before and after each match.")


@tool(
    "files/search",
    risk=Risk.READ,
    example='@conductor::files/search::{"pattern": "def main", "glob": "*.py"}',
    main="pattern",
    uses=Uses(reads=("path",)),
    slow=True,
)
def search(params: SearchParams, step: StepContext) -> Result:
    """Find matching lines, as path:line:text, leaving out installed packages and what .gitignore excludes.

    Lines of context come as path-line-text, with -- between groups.
    """
    matcher = Matcher(params.pattern, step, literal=params.literal, ignore_case=params.ignore_case)
    real = step.folder.resolve(params.path)
    refuse_glob_as_path(step.folder, params.path)
    glob = compile_glob(params.glob) if params.glob else None
    walk = Walk(step, real, ignored=params.ignored)
    skipped: Counter[str] = Counter()
    lines: list[str] = []
    notes = []
    room = step.page_characters - NOTES_CHARACTERS
    with explained(step.folder, params.path):
        facts = real.stat()
        entries: Iterable[WalkedPath]
        if stat.S_ISDIR(facts.st_mode):
            entries = (each for each in walk if stat.S_ISREG(each.mode) and (not glob or walk.selects(glob, each)))
        elif any(map(step.withheld, step.folder.spellings(params.path))):
            entries, skipped[WITHHELD] = (), 1
        else:
            entries = [WalkedPath(step.folder.relative(real), facts.st_mode, facts.st_size, 0)]
        batches = _batches(entries, step, skipped)
        first = next(batches)
        more = next(batches, {})
        for line in _hits(chain([first, more], batches), matcher, params.context):
            if line is None or (lines and len(line) >= room):
                notes.append(
                    f"[Cut after {counted(len(lines), 'line')}. Narrow the pattern, path or glob for the rest.]"
                )
                break
            room -= len(line) + 1
            lines.append(line)
    # The note does not depend on the pattern, or it would confirm a guess. A large tree is taken to hold a secret.
    if not lines and (more or any(mask(text) != text for text in first.values())):
        notes.append(MASKED)
    notes += [f"[Skipped {counted(number, 'file')} {step.word(reason)}.]" for reason, number in skipped.items()]
    if walk.ignored and not lines:
        notes.append(f'[{counted(walk.ignored, "ignored path")} left out. "ignored": true searches them.]')
    return Result("\n".join([*(lines or ["No matches."]), *notes, *walk.gaps()]))


def _batches(entries: Iterable[WalkedPath], step: StepContext, skipped: Counter[str]) -> Iterator[Texts]:
    batch: Texts = {}
    size = 0
    for entry in entries:
        if step.withheld(entry.path):
            skipped[DENIED if step.denied(entry.path) else WITHHELD] += 1
        elif entry.size_bytes > MAX_BYTES:
            skipped["over 16 MiB"] += 1
        else:
            try:
                with open_file(step.folder.root, step.folder.root / entry.path) as file:
                    data = file.read(entry.size_bytes)
                if binary_kind_of(entry.path, data):
                    skipped[DOCUMENT] += 1
                    continue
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


def _hits(batches: Iterable[Texts], matcher: Matcher, context: int) -> Iterator[str | None]:
    """Yield each line to show, and None where the matcher stopped counting."""
    separator: list[str] = []
    for batch in batches:
        candidates = _find(batch, matcher)
        # Matching again on masked text keeps a pattern from guessing a secret one character at a time.
        masked = {path: mask(batch[path]) for path in candidates}
        unchanged = all(text == batch[path] for path, text in masked.items())
        for path, places in (candidates if unchanged else _find(masked, matcher)).items():
            lines, columns = masked[path].split("\n")[:-1], dict(places)
            for group in around((range(index, index + 1) for index in columns), context, range(len(lines))):
                yield from separator
                separator = ["--"] if context else []
                for index in group:
                    mark = ":" if index in columns else "-"
                    yield f"{show_path(path)}{mark}{index + 1}{mark}{_excerpt(lines[index], columns.get(index, 0))}"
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
