"""The thread on which this process serves the connections of the proxy and of previews. A worker has no other loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

DATABASE_THREADS = 4

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
# Name servers and package tools can be slow, and must not keep the database's threads from an answer.
_slow = ThreadPoolExecutor(8, "network-slow")


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Call it from any thread. Cancelling the future cancels the work."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _loop.set_default_executor(ThreadPoolExecutor(DATABASE_THREADS, "network-database"))
            threading.Thread(target=_loop.run_forever, name="network", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


async def off_loop(function: Callable[..., T], *arguments: Any) -> T:
    """Run blocking work that does not use the database."""
    return await asyncio.get_running_loop().run_in_executor(_slow, function, *arguments)
