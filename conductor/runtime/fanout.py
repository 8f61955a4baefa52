"""Carries wake-ups between the processes of a cluster, over the channel layer."""

import asyncio
import logging
import threading
import uuid
from collections.abc import Callable

from channels.layers import get_channel_layer

logger = logging.getLogger(__name__)

GROUP = "wakeups"
SEND_SECONDS = 5
RETRY_SECONDS = 1
_sender = uuid.uuid4().hex
_topics: asyncio.Queue[str] = asyncio.Queue()
_loop: asyncio.AbstractEventLoop | None = None


def start(wake: Callable[[str], None]) -> None:
    """Call `wake` with each topic of another process. It runs its own event loop, since a worker has none."""
    global _loop

    async def carry() -> None:
        await asyncio.gather(_send_batches(), _receive(wake))

    _loop = asyncio.new_event_loop()
    threading.Thread(target=_loop.run_until_complete, args=[carry()], name="fanout", daemon=True).start()


def send(topic: str) -> None:
    """Outside a cluster, this does nothing."""
    if _loop:
        _loop.call_soon_threadsafe(_topics.put_nowait, topic)


async def _send_batches() -> None:
    """Send all waiting topics as one message, so that neither load nor an outage builds a backlog."""
    while True:
        batch = {await _topics.get(), *(_topics.get_nowait() for _ in range(_topics.qsize()))}
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await get_channel_layer().group_send(GROUP, {"type": "wake", "topics": [*batch], "sender": _sender})
        except Exception as error:
            logger.warning("Wake-ups did not reach Redis (%s); the timers stand in.", type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)


async def _receive(wake: Callable[[str], None]) -> None:
    """Once subscribed, the layer itself reconnects and subscribes again when Redis comes back."""
    layer = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while True:
                message = await layer.receive(channel)
                for topic in message["topics"] if message["sender"] != _sender else ():
                    wake(topic)
        except Exception as error:
            logger.warning("Wake-ups from Redis stopped (%s); listening again.", type(error).__name__)
            await layer.flush()
            await asyncio.sleep(RETRY_SECONDS)
