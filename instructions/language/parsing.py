"""Reading a whole message. It fails closed: with one problem anywhere, there are no calls."""

from instructions.language import marks
from instructions.language.blocks import read_block
from instructions.language.calls import Call, Catalogue, Parsed, Problem
from instructions.language.errors import BlockError, echo
from instructions.language.json_objects import MAX_COLLECTIONS
from instructions.language.markdown import Fence, NearMiss, Overflow, scan
from instructions.language.near_misses import has_marker, seems_to_instruct

MAX_BLOCKS = 64
_ORDINARY = Parsed((), ())
# Each of these leaves a closing marker behind that reads as an opening one, which needs no problem of its own.
_LEAVES_A_STRAY_FENCE = {"near_miss", "cut_short", "bad_indentation", "unclosed_fence"}


def parse_message(text: str, catalogue: Catalogue) -> Parsed:
    if not has_marker(text):
        return _ORDINARY
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n") + "\n"
    fences: list[Fence] = []
    blocks: list[Fence | NearMiss] = []
    is_marked = marks.has_marks(text)
    for found in scan(marks.free_fences(text) if is_marked else text):
        if isinstance(found, Overflow):
            instructs = blocks or seems_to_instruct(text, found.start)
            return _past_limit(found.code, found.message) if instructs else _ORDINARY
        if isinstance(found, Fence):
            found = marks.as_written(found, text) if is_marked else found
            fences.append(found)
        if isinstance(found, NearMiss) or found.is_block:
            blocks.append(found)
        if len(blocks) > MAX_BLOCKS:
            advice = f"The message has more than {MAX_BLOCKS} blocks. Spread them over several messages."
            return _past_limit("too_many_blocks", advice)
    return _read_blocks(blocks, fences, catalogue, is_marked) if blocks else _ORDINARY


def _past_limit(code: str, message: str) -> Parsed:
    return Parsed((), (Problem(None, code, message),))


def _read_blocks(blocks: list[Fence | NearMiss], fences: list[Fence], catalogue: Catalogue, is_marked: bool) -> Parsed:
    calls: list[Call] = []
    problems: list[Problem] = []
    for index, block in enumerate(blocks):
        if isinstance(block, NearMiss):
            problems.append(_near_miss(index, block))
            continue
        try:
            if is_marked:
                marks.refuse_marks(block.content)
            calls.append(read_block(index, block, fences, catalogue, MAX_COLLECTIONS // len(blocks)))
        except BlockError as error:
            problems.append(Problem(index, error.code, error.message))
    unclosed = next((each for each in fences if not each.closing), None)
    if unclosed and not any(problem.code in _LEAVES_A_STRAY_FENCE for problem in problems):
        problems.append(_unclosed(unclosed))
    return Parsed(() if problems else tuple(calls), tuple(problems))


def _near_miss(index: int, miss: NearMiss) -> Problem:
    return Problem(
        index,
        "near_miss",
        f"The line {echo(miss.line)} opens no block. Write three backticks and the word baa on a line of their own, "
        "not indented. Put the header on the next line, and the closing backticks on a line of their own.",
    )


def _unclosed(fence: Fence) -> Problem:
    label = f"labelled {echo(fence.info)}" if fence.info else "with no language"
    return Problem(
        None,
        "unclosed_fence",
        f"A fence {label} has no closing line, so the message or a block in it may have been cut short. Close every "
        "fence. If a block's text holds fences, open and close that block with a longer fence than any inside it.",
    )
