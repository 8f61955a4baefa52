"""files/edit: replace parts of a file, and keep every other byte."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pydantic import Field

from conductor.text import Encoding, NotText, detect_encoding
from instructions.masking import holds_mask
from instructions.tools.base import Params, Pending, Preview, Result, Risk, StepContext, ToolError, tool
from instructions.tools.files.access import MAX_BYTES, counted, load_for_change, refuse_masks, save
from instructions.tools.files.blocks import Block, parse_blocks
from instructions.tools.files.diffs import LineMatcher, split_lines, unified_diff
from instructions.tools.files.nearest import describe_nearest
from instructions.workspaces.folder import Folder

MAX_NAMED_MATCHES = 10


class EditParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace.")
    edits: str = Field(description="One or more SEARCH/REPLACE blocks, written as the body. They apply in order.")


class Miss(ToolError):
    """A SEARCH text that is not in the file. The full message quotes the file; `unquoted` does not."""

    def __init__(self, unquoted: str, nearest: str) -> None:
        super().__init__(f"{unquoted} {nearest}")
        self.unquoted = unquoted


def preview(params: EditParams, folder: Folder, pending: Pending) -> Preview:
    real, before = load_for_change(folder, params.path, pending)
    after, _ = _edited(before, params)
    return Preview(real, after, unified_diff(folder.relative(real), before, after))


@tool(
    "files/edit",
    risk=Risk.CHANGE,
    example="@conductor::files/edit::app.py\n<<<<<<< SEARCH\nretries = 1\n=======\nretries = 3\n>>>>>>> REPLACE",
    main="path",
    text="edits",
    paths=("path",),
    preview=preview,
)
def edit(params: EditParams, step: StepContext) -> Result:
    """Change parts of a file. Each SEARCH text must match exactly one place; if one does not, nothing changes."""
    real, before = load_for_change(step.folder, params.path, {})
    try:
        after, lines = _edited(before, params)
    except Miss as miss:
        if any(map(step.withheld, step.folder.spellings(params.path))):
            raise ToolError(miss.unquoted) from None
        raise
    if after == before:
        return Result(f"{params.path} is unchanged: the REPLACE text is the same as the SEARCH text.")
    save(step.folder, params.path, real, after)
    places = f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines))}"
    return Result(f"Edited {params.path}: {counted(len(lines), 'replacement')}, at {places}.")


def _edited(before: bytes | None, params: EditParams) -> tuple[bytes, list[int]]:
    """Return the new content, and the line at which each block applied."""
    blocks = parse_blocks(params.edits)
    encoding, text = _decode(before, params.path)
    old_mac = "\r" in text and "\n" not in text
    text = text.replace("\r", "\n") if old_mac else text
    lines = []
    for number, block in enumerate(blocks, 1):
        text, line = _apply(text, block, f"the SEARCH text of edit {number}", params.path)
        lines.append(line)
    text = text.replace("\n", "\r") if old_mac else text
    try:
        return encoding.encode(text), lines
    except UnicodeEncodeError as error:
        raise ToolError(
            f"Nothing was changed: {text[error.start]!r} cannot be saved in {encoding.name}, the encoding of "
            f"{params.path}. Use an escape in its place, or convert the file to UTF-8 first (iconv)."
        ) from None


def _decode(data: bytes | None, path: str) -> tuple[Encoding, str]:
    if data is None:
        raise ToolError(f"{path} does not exist. Use files/write to create it, or files/list to find the right name.")
    if len(data) > MAX_BYTES:
        raise ToolError(f"{path} is over 16 MiB, the most that files/edit takes. Use exec with sed or a script.")
    try:
        encoding = detect_encoding(data)
    except NotText as error:
        raise ToolError(f"{path} cannot be edited as text. {error}") from None
    with suppress(UnicodeError):
        text = encoding.decode(data)
        if encoding.encode(text) == data:
            return encoding, text
    raise ToolError(
        f"Nothing was changed: {path} is in {encoding.name}, and holds bytes that saving it again would alter. "
        "Convert it to UTF-8 first (iconv), or edit its bytes with a script."
    )


def _apply(text: str, block: Block, subject: str, path: str) -> tuple[str, int]:
    search, replace = "\n".join(block.search), "\n".join(block.replace)
    if holds_mask(search):
        raise ToolError(
            f"Nothing was changed: {subject} holds a [masked:...] placeholder. The file has a secret in that place, "
            "which you were not shown. Leave that line out, and match the lines next to it."
        )
    refuse_masks(replace)
    plain = text.replace("\r\n", "\n")
    # Whole lines come first, so that "x = 1" is not made ambiguous by "max = 10".
    whole_lines = list(islice(_places(f"\n{plain}\n", f"\n{search}\n"), MAX_NAMED_MATCHES + 1))
    places = whole_lines or list(islice(_places(plain, search), MAX_NAMED_MATCHES + 1))
    if not places:
        raise Miss(f"Nothing was changed: {subject} is not in {path}.", describe_nearest(plain, block.search))
    lines = [plain.count("\n", 0, place) + 1 for place in places]
    if len(places) > 1:
        named = ", ".join(map(str, lines[:MAX_NAMED_MATCHES])) + (" and more" if lines[MAX_NAMED_MATCHES:] else "")
        raise ToolError(
            f"Nothing was changed: {subject} matches several places in {path} (lines {named}). "
            "Add lines from around the one you mean."
        )
    start, end = places[0], places[0] + len(search)
    left, right = plain[:start].rpartition("\n")[2], plain[end:].partition("\n")[0]
    new = list(block.replace) if whole_lines else (left + replace + right).split("\n")
    return _splice(text, lines[0] - 1, len(block.search), new), lines[0]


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
