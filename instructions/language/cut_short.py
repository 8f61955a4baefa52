"""Signs that a block's own text closed its fence early. A file must never be saved cut short."""

import re

from instructions.language.errors import BlockError, echo
from instructions.language.markdown import Fence
from instructions.language.params import Written

# Steps over what cannot start a here-document: escapes, one-line strings with no `$(`, arithmetic, comments and `<<<`.
# In doubt it finds one: a false alarm only costs the model a retry, while a miss could cut a file short.
_NEXT_HERE_DOCUMENT = re.compile(
    r"""
    (?> [^\\'"(\#<]++ | \\(?s:.) | '[^'\n]*+' | "(?>[^"\\$\n]++|\\.|\$(?!\())*+" | \(\([^()\n]*+\)\)
      | (?<!\S)\#.*+ | <<< | (?!<<-?[ \t]*+[^\s;&|<>()]). )*+
    <<(?P<tabs>-?)[ \t]*+(?P<word>(?>'[^'\n]*+'|"[^"\n]*+"|[^\s;&|<>()])++)
    """,
    re.VERBOSE,
)
MOST_HERE_DOCUMENTS = 50_000
"""Following more would take seconds, so a command with more is treated as having one that is still open."""
_UNQUOTE = str.maketrans("", "", "'\"\\")


def use_longer_fence(block: Fence) -> str:
    kind = "backticks" if block.marker[0] == "`" else "tildes"
    return (
        f"Open and close the block with a longer fence: {len(block.marker) + 1} or more {kind}, "
        "and more than any run of them inside it."
    )


def refuse_inner_fence(body: str, block: Fence) -> None:
    """The line that closed the block may have been meant to close a fence inside it."""
    if block.marker not in body:
        return
    info = r"[^`\n]*+" if block.marker[0] == "`" else ".*+"
    marker = f"{block.marker[0]}{{{len(block.marker)},}}+"
    # Looking ahead dismisses a line that is too short at an eighth of the cost, and there may be millions.
    pattern = rf"\n(?=.{{3}}) {{0,3}}+(?:(?:[-+*]|[0-9]{{1,9}}+[.)]) ++)?{marker}({info})(?=\n)"
    if found := re.search(pattern, "\n" + body):
        raise BlockError(
            "cut_short",
            f"The block holds a fence as long as its own (labelled {echo(found[1])}), so its text may have been cut "
            f"short. {use_longer_fence(block)}",
        )


def refuse_bare_fence_after(written: Written, block: Fence, fences: list[Fence]) -> None:
    """The line that closed the block may have been meant to open a fence inside it, which the next one closes."""
    # A quoted, shorter or different fence could be inside that inner one, so it proves nothing.
    later = (each for each in fences if each.start > block.start and not each.quoted)
    following = next((each for each in later if each.marker.startswith(block.marker)), None)
    if not following or following.info or following.marker not in (block.marker, block.closing):
        return
    if written.open_text or _has_open_here_document(written.open_command):
        raise BlockError(
            "cut_short",
            "The next fence after this block is the same marker with no language, so the block's text may have been "
            f"cut short at a fence inside it. {use_longer_fence(block)}",
        )


def _has_open_here_document(command: str) -> bool:
    if command.count("<<") > MOST_HERE_DOCUMENTS:
        return True
    text = command + "\n"
    position = 0
    while found := _NEXT_HERE_DOCUMENT.match(text, position):
        position = line_end = text.index("\n", found.end())
        while found:
            word, indent = found["word"].translate(_UNQUOTE), "\t" if found["tabs"] else ""
            position = _end_of_document(text, position, word, indent)
            if position < 0:
                return True
            found = _NEXT_HERE_DOCUMENT.match(text, found.end(), line_end)
    return False


def _end_of_document(text: str, newline: int, word: str, indent: str) -> int:
    """Where the first line after `newline` that is only `word` ends, or -1."""
    ending = word + "\n"
    if not indent:
        start = text.find("\n" + ending, newline)
        return start + len(ending) if start >= 0 else -1
    while (start := text.find(ending, newline + 1)) >= 0:
        before = text[text.rfind("\n", 0, start) + 1 : start]
        newline = start + len(word)
        if not before.strip(indent):
            return newline
    return -1
