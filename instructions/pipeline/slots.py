"""The steps that this process is running: how to stop each, and how many slow ones may run at once."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator

from django.conf import settings

from conductor.runtime import wakeups

closing = threading.Event()

_lock = threading.Lock()
_stops: dict[int, threading.Event] = {}
_slow: set[int] = set()
_turned_away: OrderedDict[int, None] = OrderedDict()  # slow steps that found no room, the oldest first


def stop_topic(step_id: int) -> str:
    return f"stop.{step_id}"


@contextlib.contextmanager
def occupy(step_id: int, *, slow: bool, send_again: Callable[[int], None]) -> Iterator[threading.Event | None]:
    """Yield the event that stops the step, or None when it cannot be taken now.

    A slow step that finds no room holds no thread: it stays queued, and is sent again when another ends.
    """
    stop = threading.Event()
    with _lock:
        full = slow and len(_slow) >= settings.SLOW_STEPS
        refused = closing.is_set() or step_id in _stops
        if full and not refused:
            _turned_away[step_id] = None
        elif not refused:
            _stops[step_id] = stop
            _turned_away.pop(step_id, None)
            if slow:
                _slow.add(step_id)
    if full or refused:
        yield None
        return
    unsubscribe = wakeups.listen(stop_topic(step_id), stop.set)
    try:
        yield stop
    finally:
        unsubscribe()
        with _lock:
            del _stops[step_id]
            _slow.discard(step_id)
            following = _turned_away.popitem(last=False)[0] if slow and _turned_away else None
        if following:
            send_again(following)


def in_hand() -> dict[int, threading.Event]:
    with _lock:
        return dict(_stops)


def stop_all() -> None:
    for stop in in_hand().values():
        stop.set()


def close() -> None:
    with _lock:
        closing.set()
    stop_all()
