"""The stretches of a text that hold secrets."""

from operator import itemgetter

Span = tuple[int, int, str]
"""A secret's start, end and kind."""


def replace_spans(text: str, spans: list[Span], mask: str) -> str:
    """Put the mask, which may name `{kind}`, in place of each span. Overlapping spans become one of the first kind."""
    pieces: list[str] = []
    position = 0
    for start, end, kind in sorted(spans, key=itemgetter(0)):
        if start >= position:
            pieces += (text[position:start], mask.format(kind=kind))
        position = max(position, end)
    pieces.append(text[position:])
    return "".join(pieces)
