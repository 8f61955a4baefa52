"""Keeping a result over MCP within a client's limit, which is in tokens. Dense text, such as Chinese, takes more."""

import re

MOST_TOKENS = 7000
"""ChatGPT cuts a result near 10,000 tokens. The rest is room for the estimate's error."""
NOTE_TOKENS = 300
"""For the notes under a page."""
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,8}| ?[A-Z]{1,2}|[0-9]{1,3}|\s{1,16}|[!-/:-@\[-`{-~]{1,2}|.", re.ASCII)
"""About what a tokenizer makes one token of. Base64 falls into many short pieces."""


def _cost(piece: str) -> float:
    return 1 if piece.isascii() else len(piece.encode(errors="replace")) / 2


def estimate_tokens(text: str) -> int:
    return round(sum(map(_cost, _PIECE.findall(text))))


def room_within_tokens(text: str, room: int, tokens: float) -> int:
    """`room`, or fewer characters if that much of the text's start would take more tokens."""
    for piece in _PIECE.finditer(text, 0, max(room, 0)):
        if (tokens := tokens - _cost(piece[0])) < 0:
            return piece.start()
    return room
