"""Work on a timer. Each app adds its own to these hooks."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from django.db import OperationalError, close_old_connections

from conductor.errors import storage_refusal
from conductor.hooks import Hook

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
PRUNE_SECONDS = 600

sweep: Hook[[], None] = Hook()
"""Every 2 seconds: finds work whose wake-up was lost, and whatever has timed out."""
prune: Hook[[], None] = Hook()
"""Every 10 minutes: deletes rows past retention. Only in `serve`, so that a worker's settings cannot shorten that."""
tidy: Hook[[], None] = Hook()
"""Every 10 minutes, in workers too: deletes the files that the data folder no longer needs."""
stopping: Hook[[], None] = Hook()
"""The process is shutting down: end what would keep its threads busy."""


def run_each(handlers: Iterable[Callable[[], object]]) -> None:
    """Run the handlers, and go on when one fails. Only a database failure ends the run, as the rest would fail too."""
    for handler in handlers:
        try:
            handler()
        except OperationalError as error:
            logger.warning("%s", storage_refusal(error).message)
            return
        except Exception:
            logger.exception("Upkeep failed in %s", handler.__qualname__)
        finally:
            close_old_connections()


def repeat(name: str, handlers: Iterable[Callable[[], object]], seconds: float, stop: threading.Event) -> None:
    """Run the handlers now and every so often, on a thread of their own, until `stop` is set."""

    def loop() -> None:
        while not stop.is_set():
            started = time.monotonic()
            run_each(handlers)
            stop.wait(max(seconds - (time.monotonic() - started), seconds / 2))

    threading.Thread(target=loop, name=name, daemon=True).start()
