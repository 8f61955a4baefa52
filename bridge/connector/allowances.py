"""Limits on how often something may happen.

Each is shared by all callers. Through a tunnel, every request comes from loopback, and a forwarded address is only
what the sender claims.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


class Allowance:
    def __init__(self, what: str, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._what = what
        self._clock = clock
        self._taken: deque[float] = deque(maxlen=per_minute)
        self._warned_at = float("-inf")
        self._lock = threading.Lock()

    def take(self) -> bool:
        """Return False, and take nothing, when the last minute has used it up."""
        with self._lock:
            now = self._clock()
            if len(self._taken) != self._taken.maxlen or now - self._taken[0] >= WINDOW_SECONDS:
                self._taken.append(now)
                return True
            if now - self._warned_at >= WINDOW_SECONDS:
                self._warned_at = now
                logger.warning("Over %d %s in a minute. Connected chats carry on.", len(self._taken), self._what)
            return False
