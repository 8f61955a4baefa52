"""Reading one `baa` block."""

import re

from instructions.language.calls import Call, Catalogue, Signature, UnknownName
from instructions.language.cut_short import refuse_bare_fence_after, refuse_inner_fence, use_longer_fence
from instructions.language.errors import BlockError, defuse, echo, require_storable
from instructions.language.headers import HEADER_FORM, HEADER_IN_PROSE, VISIBLE, Header, read_header
from instructions.language.markdown import Fence, indentation
from instructions.language.params import check_params, read_params

_PIECE = re.compile(r"(?s:.{1,65536}).*")
_INDENT_ADVICE = "Start the fence and its lines at the left margin, outside any list."


def read_block(index: int, block: Fence, fences: list[Fence], catalogue: Catalogue, max_collections: int) -> Call:
    """Raises BlockError with the block's first fault. `fences` holds every fence of the message."""
    _require_closed(block)
    require_storable(block.content)
    line, rest = _split(block)
    header = read_header(line)
    body = _dedent(rest, block.indent)
    refuse_inner_fence(body, block)
    signature = _look_up(header, catalogue)
    try:
        written = read_params(header, body, signature, max_collections)
        refuse_bare_fence_after(written, block, fences)
        check_params(written.params, signature)
    except BlockError as error:
        if error.code == "cut_short" or not signature.example:
            raise
        example = defuse(signature.example, 600).rstrip()
        raise BlockError(error.code, f"{error.message}\nA correct block for this tool holds:\n{example}") from None
    return Call(index, header.target, header.tool, written.params)


def _require_closed(block: Fence) -> None:
    if block.outdented:
        raise BlockError(
            "bad_indentation",
            f"A line is indented less than the list item that the block is in, which cuts it short. {_INDENT_ADVICE}",
        )
    if not block.closing:
        raise BlockError(
            "unclosed_fence",
            "The block has no closing fence, so it may have been cut short. Send it again whole, and end it with the "
            f"same marker on a line of its own. If it holds fences: {use_longer_fence(block)}",
        )


def _split(block: Fence) -> tuple[str, str]:
    """The first line that is not blank, and the lines after it."""
    first = VISIBLE.search(block.content)
    if not first:
        misplaced = " The header goes on the line after the fence." if HEADER_IN_PROSE.search(block.info) else ""
        raise BlockError("empty_block", f"The block is empty.{misplaced} {HEADER_FORM}")
    line, _, rest = block.content[block.content.rfind("\n", 0, first.start()) + 1 :].partition("\n")
    return line, rest


def _dedent(lines: str, width: int) -> str:
    if not width:
        return lines
    text, indent = "\n" + lines, indentation(width)
    if found := re.search(rf"\n(?!\n|{indent})([ \t]*+.+)", text):
        raise BlockError(
            "bad_indentation",
            f"The fence is indented by {width} but the line {echo(found[1])} is not, so its own indentation is "
            f"unclear. {_INDENT_ADVICE}",
        )
    # In pieces, since a substitution holds an object for each line: 185 MB for 4 MiB of short ones.
    return "".join(re.sub(rf"\n(?:{indent}| ++)", "\n", piece[0]) for piece in _PIECE.finditer(text))[1:]


def _look_up(header: Header, catalogue: Catalogue) -> Signature:
    try:
        return catalogue.signature(header.target, header.tool)
    except UnknownName as unknown:
        hint = " Put :: between the tool's name and its text." if header.run_together else ""
        raise BlockError(unknown.code, defuse(unknown.message, 1500) + hint) from None
