"""Ranges of lines, with the lines around them."""

from collections.abc import Iterable


def around(places: Iterable[range], context: int, bounds: range) -> list[range]:
    """Widen each of these ordered ranges within `bounds`, and join those that touch."""
    groups: list[range] = []
    for place in places:
        start, stop = max(place.start - context, bounds.start), min(place.stop + context, bounds.stop)
        if groups and start <= groups[-1].stop:
            groups[-1] = range(groups[-1].start, max(stop, groups[-1].stop))
        elif start < stop:
            groups.append(range(start, stop))
    return groups
