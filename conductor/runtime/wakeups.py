"""Wake-ups: "look at this row again", to listeners in this process and, in a cluster, in all the others.

A wake-up carries only its topic and may be lost, so whoever waits also polls.
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from django.db import transaction

from conductor.db.shortcuts import in_thread
from conductor.runtime import fanout

T = TypeVar("T")

ATTENTION = "attention"
"""Something that a person sees in the popup or on the dashboard has changed."""
REVOKED = "revoked"
"""A token has been revoked."""
POLL_SECONDS = 5

check_waiter: ContextVar[Callable[[], None]] = ContextVar("check_waiter", default=lambda: None)
"""Raises if the caller of this request may no longer be answered. `wait_for` calls it before each read."""

_listeners: dict[str, list[Callable[[], object]]] = {}
_lock = threading.Lock()


def announce(topic: str) -> None:
    """Wake the topic's listeners once the current transaction has committed."""
    transaction.on_commit(partial(_spread, topic))


def _spread(topic: str) -> None:
    wake(topic)
    fanout.send(topic)


def wake(topic: str) -> None:
    """Call this process's listeners now."""
    with _lock:
        callbacks = list(_listeners.get(topic, ()))
    for callback in callbacks:
        callback()


def listen(topic: str, callback: Callable[[], object]) -> Callable[[], None]:
    """Subscribe a callback, which must be quick and may run on any thread. Return the function that unsubscribes."""
    with _lock:
        _listeners.setdefault(topic, []).append(callback)

    def unsubscribe() -> None:
        with _lock:
            if callback in _listeners.get(topic, ()):
                _listeners[topic].remove(callback)
                if not _listeners[topic]:
                    del _listeners[topic]

    return unsubscribe


@contextlib.contextmanager
def subscription(*topics: str) -> Iterator[asyncio.Event]:
    """Yield an asyncio event that is set whenever one of the topics is announced."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()

    def set_event() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(event.set)

    with contextlib.ExitStack() as stack:
        for topic in topics:
            stack.callback(listen(topic, set_event))
        yield event


async def pause(event: asyncio.Event, seconds: float = POLL_SECONDS) -> None:
    """Wait until the event is set or the seconds have passed, then clear it."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()


async def wait_for(topic: str, read: Callable[[], T], settled: Callable[[T], bool], seconds: float) -> T:
    """Read until the value has settled or the time is up, holding no thread and no connection in between."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds

    def checked_read() -> T:
        check_waiter.get()()
        return read()

    with subscription(topic, REVOKED) as event:
        while not settled(value := await in_thread(checked_read)) and (left := deadline - clock()) > 0:
            await pause(event, min(left, POLL_SECONDS))
    return value
