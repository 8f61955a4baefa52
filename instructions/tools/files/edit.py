"""files/edit: replace parts of a file, and keep every other byte."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import Field

from conductor.masking.results import holds_mask
from conductor.text.counting import counted
from conductor.text.encodings import Encoding, NotText
from conductor.text.line_matcher import LineMatcher
from instructions.tools.base import Params, Pending, Preview, Result, Risk, StepContext, ToolError, Uses, tool
from instructions.tools.files.access import MAX_BYTES, changing, load_for_change, refuse_masks, save
from instructions.tools.files.diffs import completed, split_lines, unified_diff
from instructions.tools.files.documents import refuse_editing, refuse_flattening
from instructions.tools.files.edit_blocks import Block, parse_blocks
from instructions.tools.files.edited_lines import Replacement, describe_edited, follow
from instructions.tools.files.encoding import EncodingName, encode_change, encoding_of
from instructions.tools.files.near_names import describe_nearest_names
from instructions.tools.files.nearest_match import describe_nearest
from instructions.tools.files.placeholders import refuse_placeholder
from instructions.tools.files.staleness import seen_after_edit
from instructions.workspaces.folder import Folder

MAX_NAMED_MATCHES = 10
MAX_REPLACEMENTS = 10_000


class EditParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace.")
    edits: str = Field(description="One or more SEARCH/REPLACE blocks, written as the body. They apply in order.")
    encoding: EncodingName = Field(None, description="The file's encoding, such as cp1250. By default it is detected.")
    replace_all: bool = Field(False, description="Replace every occurrence of each SEARCH text, also inside lines.")


@dataclass(frozen=True)
class Edited:
    data: bytes
    encoding: Encoding
    text: str
    """With LF or CRLF line ends, whatever the file has."""
    places: list[range]
    """The lines of `text` that each replacement became."""


class Miss(ToolError):
    """A SEARCH text that is not in the file. The full message quotes the file; `unquoted` does not."""

    def __init__(self, unquoted: str, nearest: str) -> None:
        super().__init__(f"{unquoted} {nearest}")
        self.unquoted = unquoted


def preview(params: EditParams, folder: Folder, pending: Pending) -> Preview:
    real, before = _load(folder, params.path, pending)
    edited = _edited(before, params)
    diff = unified_diff(folder.relative(real), before, edited.data, edited.encoding, edited.encoding)
    return Preview(real, edited.data, completed(diff, params.edits))


@tool(
    "files/edit",
    risk=Risk.CHANGE,
    example="@conductor::files/edit::app.py\n<<<<<<< SEARCH\nretries = 1\n=======\nretries = 3\n>>>>>>> REPLACE",
    main="path",
    text="edits",
    uses=Uses(reads=("path",), writes=("path",)),  # an edit that misses shows the nearest lines
    preview=preview,
)
def edit(params: EditParams, step: StepContext) -> Result:
    """Change parts of a file, and show the new lines. Each SEARCH text must match one place, unless replace_all.

    If one does not match, nothing changes.
    """
    withheld = any(map(step.withheld, step.folder.spellings(params.path)))
    with changing(step.folder, params.path) as held:
        real, before = _load(step.folder, params.path, {}, held)
        try:
            edited = _edited(before, params)
        except Miss as miss:
            if withheld:
                raise ToolError(miss.unquoted) from None
            raise
        if edited.data == before:
            return Result(f"{params.path} is unchanged: the REPLACE text is the same as the SEARCH text.")
        seen = seen_after_edit(step, real, before, edited.data)
        note = save(step.folder, params.path, real, edited.data)
    lines = list(dict.fromkeys(place.start for place in edited.places))
    where = f"line{'s' if len(lines) > 1 else ''} {_listed(lines)}"
    summary = f"Edited {params.path}: {counted(len(edited.places), 'replacement')}, at {where}.{note}"
    return Result(summary if withheld else f"{summary}\n{describe_edited(edited.text, edited.places)}", seen=seen)


def _listed(lines: list[int]) -> str:
    return ", ".join(map(str, lines[:MAX_NAMED_MATCHES])) + (" and more" if lines[MAX_NAMED_MATCHES:] else "")


def _load(folder: Folder, path: str, pending: Pending, held: Path | None = None) -> tuple[Path, bytes]:
    real, data = load_for_change(folder, path, pending, held)
    if data is None:
        advice = describe_nearest_names(folder, path) or "Use files/write to create it, or files/list to find the name."
        raise ToolError(f"{path} does not exist. {advice}")
    return real, data


def _edited(before: bytes, params: EditParams) -> Edited:
    blocks = parse_blocks(params.edits)
    if not params.encoding:
        refuse_editing(params.path, before)
    encoding, old = _decode(before, params)
    old_mac = "\r" in old and "\n" not in old
    text = old.replace("\r", "\n") if old_mac else old
    places: list[range] = []
    apply = _apply_everywhere if params.replace_all else _apply
    for number, block in enumerate(blocks, 1):
        subject = f"the SEARCH text of edit {number}"
        refuse_placeholder("\n".join(block.search), "\n".join(block.replace), f"the REPLACE text of edit {number}")
        _refuse_masks(block, subject)
        text, replacements = apply(text, block, subject, params.path)
        places = follow(places, replacements)
    refuse_flattening(params.path, before, text)
    data = encode_change(old, text.replace("\n", "\r") if old_mac else text, encoding, params.path)
    return Edited(data, encoding, text, places)


def _decode(data: bytes, params: EditParams) -> tuple[Encoding, str]:
    """Refuses a file that encoding its text again would not reproduce byte for byte."""
    path = params.path
    if len(data) > MAX_BYTES:
        raise ToolError(f"{path} is over 16 MiB, the most that files/edit takes. Use exec with sed or a script.")
    try:
        encoding = encoding_of(data, params.encoding)
    except NotText as error:
        raise ToolError(f"{path} cannot be edited as text. {error}") from None
    with suppress(UnicodeError):
        text = encoding.decode(data)
        if encoding.encode(text) == data:
            return encoding, text
    raise ToolError(
        f"Nothing was changed: {path} holds bytes that saving it as {encoding.name} would alter. "
        'Give its true "encoding", convert it to UTF-8 first (iconv), or edit its bytes with a script.'
    )


def _refuse_masks(block: Block, subject: str) -> None:
    if holds_mask("\n".join(block.search)):
        raise ToolError(
            f"Nothing was changed: {subject} holds a [masked:...] placeholder. The file has a secret in that place, "
            "which you were not shown. Leave that line out, and match the lines next to it."
        )
    refuse_masks("\n".join(block.replace))


def _miss(text: str, block: Block, subject: str, path: str) -> Miss:
    nearest = describe_nearest(text.replace("\r\n", "\n"), block.search)
    return Miss(f"Nothing was changed: {subject} is not in {path}.", nearest)


def _apply_everywhere(text: str, block: Block, subject: str, path: str) -> tuple[str, list[Replacement]]:
    search = r"\r?\n".join(map(re.escape, block.search))
    # With no REPLACE text, a match of whole lines takes its line end along, as a single edit does.
    pattern = re.compile(search if block.replace else rf"(?m)(?P<lines>^{search}(?:\r?\n|\Z))|{search}")
    matches = list(islice(pattern.finditer(text), MAX_REPLACEMENTS + 1))
    if not matches:
        raise _miss(text, block, subject, path)
    if len(matches) > MAX_REPLACEMENTS or len(text) + len(matches) * sum(map(len, block.replace)) > 2 * MAX_BYTES:
        raise ToolError(f"Nothing was changed: {subject} matches too many places in {path}. Use exec with sed.")
    replacements, line, position = [], 1, 0
    for match in matches:
        line, position = line + text.count("\n", position, match.start()), match.start()
        new_lines = 0 if match.lastgroup else max(len(block.replace), 1)
        replacements.append(Replacement(line, len(block.search), new_lines))
    new = ("\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n").join(block.replace)
    return pattern.sub(lambda match: new, text), replacements


def _apply(text: str, block: Block, subject: str, path: str) -> tuple[str, list[Replacement]]:
    search, replace = "\n".join(block.search), "\n".join(block.replace)
    plain = text.replace("\r\n", "\n")
    # Whole lines come first, so that "x = 1" is not made ambiguous by "max = 10".
    whole_lines = list(islice(_places(f"\n{plain}\n", f"\n{search}\n"), MAX_NAMED_MATCHES + 1))
    places = whole_lines or list(islice(_places(plain, search), MAX_NAMED_MATCHES + 1))
    if not places:
        raise _miss(text, block, subject, path)
    lines = [plain.count("\n", 0, place) + 1 for place in places]
    if len(places) > 1:
        raise ToolError(
            f"Nothing was changed: {subject} matches several places in {path} (lines {_listed(lines)}). "
            'Add lines from around the one you mean, or give "replace_all": true.'
        )
    start, end = places[0], places[0] + len(search)
    left, right = plain[:start].rpartition("\n")[2], plain[end:].partition("\n")[0]
    new = list(block.replace) if whole_lines else (left + replace + right).split("\n")
    return _splice(text, lines[0] - 1, len(block.search), new), [Replacement(lines[0], len(block.search), len(new))]


def _places(text: str, wanted: str) -> Iterator[int]:
    place = -1
    while (place := text.find(wanted, place + 1)) >= 0:
        yield place


def _splice(text: str, first: int, count: int, new: list[str]) -> str:
    """Replace whole lines. A line that stays keeps its own ending, and a new one takes its neighbour's."""
    rest = text.split("\n", first)[-1]
    head = text[: len(text) - len(rest)]
    unterminated = rest.count("\n") < count
    if unterminated:
        rest += _ending(text[: text.rfind("\n") + 1]) or "\n"
    tail = rest.split("\n", count)[-1]
    old = split_lines(rest[: len(rest) - len(tail)])
    endings = [_ending(line) for line in old]
    bare = [line.removesuffix(ending) for line, ending in zip(old, endings, strict=True)]
    middle = [
        line + endings[max(min(old_start + offset, old_end - 1), 0)]
        for _, old_start, old_end, new_start, new_end in LineMatcher(bare, new).get_opcodes()
        for offset, line in enumerate(new[new_start:new_end])
    ]
    if unterminated and middle:
        middle[-1] = new[-1]
    return head + "".join(middle) + tail


def _ending(line: str) -> str:
    return "\r\n" if line.endswith("\r\n") else line[-1:]
