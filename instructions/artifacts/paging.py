"""Cutting a long text to the length that a site takes, with a note on how to read the rest."""

from instructions.language.spelling import spell_call

NOTE_ROOM = 200
"""The greatest length of the note in the middle of an excerpt."""
LOG_CHARACTERS = 8000
"""The most that is shown of a log that cannot come whole. More of it would only fill the model's context."""


def typed_length(text: str) -> int:
    """The length as a site counts it, in UTF-16 units: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def head_within(text: str, room: int) -> str:
    return text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", errors="ignore")


def lines_within(text: str, room: int) -> str:
    """As many whole lines as fit, which may be none."""
    head = head_within(text, room)
    return head if len(head) == len(text) else head[: head.rfind("\n") + 1]


def page_within(text: str, room: int) -> str:
    """Whole lines or, when the first is longer than the room, the start of that."""
    return lines_within(text, room) or head_within(text, room)


def paging_call(key: str, offset: int, *, over_mcp: bool = False) -> str:
    return spell_call("artifacts/read", {"id": key, "offset": offset}, over_mcp=over_mcp)


def excerpt(text: str, whole_characters: int, room: int, key: str, *, over_mcp: bool = False) -> str:
    """The head and tail of a text, around the call that reads the rest. `text` may itself be a wider excerpt."""
    half = max(room - NOTE_ROOM, 0) // 2
    head = _end_within(text, half)
    backwards = text[max(len(text) - half - 1, 0) :][::-1]
    tail = _end_within(backwards, half).removesuffix("\n")[::-1]
    left_out = f"{whole_characters - len(head) - len(tail):,} of {whole_characters:,} characters left out"
    return f"{head}\n[… {left_out}. Read on with: {paging_call(key, len(head), over_mcp=over_mcp)} …]\n{tail}"


def _end_within(text: str, room: int) -> str:
    """Whole lines, unless that would give up half of the room."""
    lines = lines_within(text, room)
    return lines if 2 * typed_length(lines) >= room else head_within(text, room)
