"""Reading the ranking at the end of a review, and adding several up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from string import ascii_uppercase as LETTERS
from typing import NamedTuple

# Only a review's end is read, which also bounds the work.
TAIL_CHARACTERS = 4000
# A line in a block quote is not the reviewer's own: it may be one that an answer has planted.
_HEADING = re.compile(
    r"^[ \t#]*(?:my )?(?:final )?ranking(?: ?\([^()\n]*\))? ?(?:[:\uff1a]|$)", re.IGNORECASE | re.MULTILINE
)
_NOUN = re.compile(r"\b(?:answer|response)\b", re.IGNORECASE)
_ONE_LINE = re.compile(r"[A-Z](?: *[,>;→\uff0c ] *[A-Z])*\.?")
_LIST_ITEM = re.compile(r"(?:\d+[.)]|[-•])? *([A-Z])(?:\.?$| *[-\u2013—:(,])")


class Place(NamedTuple):
    seat: int
    mean_place: float
    votes: int


def read_ranking(review: str, shown: Sequence[int]) -> list[int] | None:
    """The seats, best first. `shown` has those of answers A, B and so on. None unless each is named exactly once."""
    text = re.sub(r"[*_`\\\r]", "", review[-TAIL_CHARACTERS:])
    if not (headings := list(_HEADING.finditer(text))):
        return None
    lines = [line.strip() for line in _NOUN.sub("", text[headings[-1].end() :]).split("\n") if line.strip()]
    if lines and _ONE_LINE.fullmatch(lines[0]) and len(re.findall("[A-Z]", lines[0])) == len(shown):
        letters = re.findall("[A-Z]", lines[0])
    else:
        letters = [item[1] for line in lines if (item := _LIST_ITEM.match(line))]
    if sorted(letters) != list(LETTERS[: len(shown)]):
        return None
    return [shown[LETTERS.index(letter)] for letter in letters]


def add_up(rankings: Iterable[Sequence[int]]) -> list[Place]:
    """Best first, by the mean of the places that each answer was given. Every ranking is of the same length."""
    places = defaultdict(list)
    for ranking in rankings:
        for place, seat in enumerate(ranking, 1):
            places[seat].append(place)
    totals = (Place(seat, round(fmean(given), 2), len(given)) for seat, given in places.items())
    return sorted(totals, key=lambda total: (total.mean_place, -total.votes, total.seat))
