"""The embedded broker: kombu's memory transport, woken by each message instead of polling once a second."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

arrived = threading.Event()


class WakingChannel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        arrived.set()


class Transport(memory.Transport):
    Channel = WakingChannel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        assert self.cycle
        arrived.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            if not arrived.wait(timeout):
                raise TimeoutError from None
