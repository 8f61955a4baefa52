"""Comparing two versions of a file within a bounded time and size."""

import io
from collections.abc import Iterable, Iterator
from itertools import takewhile

from conductor.text.counting import counted, describe_size
from conductor.text.encodings import Encoding
from conductor.text.line_matcher import LineMatcher
from instructions.tools.files.access import MAX_BYTES

CONTEXT_LINES = 3
MAX_DIFF_CHARACTERS = 100_000
CUT = "\n[The diff is cut here."
NO_NEWLINE = "\\ No newline at end of file\n"


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike str.splitlines, it agrees with editors and grep on what ends a line."""
    return io.StringIO(text, newline="\n").readlines()


def unified_diff(
    name: str, before: bytes | None, after: bytes, old_encoding: Encoding | None, new_encoding: Encoding
) -> str:
    """`old_encoding` is None when the old content is not text."""
    if before == after:
        return "[No change: the file already has this content.]\n"
    head = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    if new_encoding.codec != "utf-8" or (old_encoding and old_encoding.codec != "utf-8"):
        head += f"[Saved as {new_encoding.name}.]\n"
    if old_encoding is None or len(before or b"") > MAX_BYTES:
        head += f"[The old content is binary or over {describe_size(MAX_BYTES)}. All of it is replaced.]\n"
        return head + _body([], _lines_of(after, new_encoding))
    return head + _body(_lines_of(before or b"", old_encoding), _lines_of(after, new_encoding))


def completed(diff: str, step_text: str) -> str:
    """A diff that is cut gets its step's whole text after it, so that a person approves nothing unseen."""
    if CUT not in diff:
        return diff
    # Not line by line: millions of short strings would take 50 times the text's own memory.
    indented = " " + step_text[:-1].replace("\n", "\n ") + step_text[-1] if step_text else ""
    return f"{diff}[This is the whole text of the step:]\n{indented}"


def _lines_of(data: bytes, encoding: Encoding) -> list[str]:
    return split_lines(encoding.show(data).replace("\0", "\\x00"))


def common_lines(old: Iterable[str], new: Iterable[str]) -> int:
    """How many leading lines are equal."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _body(old: list[str], new: list[str]) -> str:
    """The hunks, as far as they fit. It trims the two lists in place, as they may have millions of lines."""
    skipped = max(common_lines(old, new) - CONTEXT_LINES, 0)
    del old[:skipped], new[:skipped]
    tail = max(common_lines(reversed(old), reversed(new)) - CONTEXT_LINES, 0)
    del old[len(old) - tail :], new[len(new) - tail :]
    body, lines = io.StringIO(newline="\n"), 0
    for sign, part, start, end in _runs(old, new, skipped):
        lines += end - start
        room = max(MAX_DIFF_CHARACTERS + 1 - body.tell(), 0)
        if shown := part[start : min(end, start + room)]:
            body.write(sign + sign.join(shown)[:room] + ("" if shown[-1].endswith("\n") else f"\n{NO_NEWLINE}"))
    text = body.getvalue()
    if len(text) <= MAX_DIFF_CHARACTERS:
        return text
    text = text[:MAX_DIFF_CHARACTERS]
    rest = counted(lines - text.count("\n") + text.count(NO_NEWLINE), "more line")
    return f"{text}{CUT} The change goes on for {rest}, not shown.]\n"


def _runs(old: list[str], new: list[str], skipped: int) -> Iterator[tuple[str, list[str], int, int]]:
    """Each run of the diff's lines: its sign, the list that it is in, and its range there."""
    for group in LineMatcher(old, new).get_grouped_opcodes(CONTEXT_LINES):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = group[0], group[-1]
        yield "", [f"@@ -{_span(old_first, old_last, skipped)} +{_span(new_first, new_last, skipped)} @@\n"], 0, 1
        for kind, old_start, old_end, new_start, new_end in group:
            yield " " if kind == "equal" else "-", old, old_start, old_end
            if kind != "equal":
                yield "+", new, new_start, new_end


def _span(start: int, end: int, skipped: int) -> str:
    start, length = start + skipped, end - start
    return str(start + 1) if length == 1 else f"{start + 1 if length else start},{length}"
