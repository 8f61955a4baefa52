"""Cutting a long text to what a site takes, with the call that reads on."""

NOTE_ROOM = 200
"""What the note in the middle of an excerpt takes, at most."""


def typed_length(text: str) -> int:
    """As a site counts, in UTF-16 units: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def head_within(text: str, room: int) -> str:
    return text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", errors="ignore")


def paging_call(key: str, offset: int) -> str:
    return f'@conductor::artifacts/read::{{"id": "{key}", "offset": {offset}}}'


def excerpt(text: str, whole_characters: int, room: int, key: str) -> str:
    """The head and tail of a text, around the call that reads the rest. `text` may itself be a wider excerpt."""
    half = max(room - NOTE_ROOM, 0) // 2
    head = head_within(text, half)
    tail = head_within(text[max(len(text) - half, 0) :][::-1], half)[::-1]
    left_out = f"{whole_characters - len(head) - len(tail):,} of {whole_characters:,} characters left out"
    return f"{head}\n[… {left_out}. Read on with: {paging_call(key, len(head))} …]\n{tail}"
