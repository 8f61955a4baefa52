"""A cluster process's heartbeat, on a thread and a connection of its own so that no load can make it late."""

import contextlib
import logging
import threading
from collections.abc import Iterator

from django.conf import settings
from django.db import Error, connection

from conductor.db import postgres
from conductor.hooks import Hook
from conductor.runtime import processes

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.5

given_up: Hook[[], None] = Hook()
"""The cluster took this process for dead and marked its steps as interrupted, so they must be stopped."""


@contextlib.contextmanager
def beating() -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_beat_until, args=[stop], name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(settings.HEARTBEAT_SECONDS)


def _beat_until(stop: threading.Event) -> None:
    postgres.leave_pool()
    cut_off = False
    while not stop.wait(RETRY_SECONDS if cut_off else settings.HEARTBEAT_SECONDS):
        try:
            _beat()
        except Error as error:
            if not cut_off:
                logger.warning("The heartbeat does not reach the database (%s); trying on.", type(error).__name__)
            cut_off = True
            connection.close()
            continue
        if cut_off:
            logger.warning("The database answers again.")
            threading.Thread(target=postgres.refresh_pool, name="refresh", daemon=True).start()
        cut_off = False
    connection.close()


def _beat() -> None:
    if not processes.beat():
        logger.warning("The cluster had given this process up. Its steps end, and it joins again.")
        given_up()
        processes.register(processes.current_node())
