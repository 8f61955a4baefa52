"""Carries wake-ups between the processes of a cluster, over the channel layer."""

import asyncio
import logging
import threading
import uuid

from channels.layers import get_channel_layer

from conductor.runtime import wakeups

logger = logging.getLogger(__name__)

GROUP = "wakeups"
SEND_SECONDS = 5
RETRY_SECONDS = 1
_sender = uuid.uuid4().hex


def start() -> None:
    """Run on a loop of its own, since a worker has none and the layer belongs to one loop."""
    loop = asyncio.new_event_loop()
    topics: asyncio.Queue[str] = asyncio.Queue()

    async def carry() -> None:
        await asyncio.gather(_send(topics), _receive())

    threading.Thread(target=loop.run_until_complete, args=[carry()], name="fanout", daemon=True).start()

    @wakeups.announced.add
    def forward(topic: str) -> None:
        loop.call_soon_threadsafe(topics.put_nowait, topic)


async def _send(topics: asyncio.Queue[str]) -> None:
    """Send all that has gathered as one message, so that neither load nor an outage builds a backlog."""
    while True:
        batch = {await topics.get(), *(topics.get_nowait() for _ in range(topics.qsize()))}
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await get_channel_layer().group_send(GROUP, {"type": "wake", "topics": [*batch], "sender": _sender})
        except Exception as error:
            logger.warning("Wake-ups did not reach Redis (%s); the timers stand in.", type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)


async def _receive() -> None:
    """Once subscribed, the layer itself reconnects and subscribes again when Redis comes back."""
    layer = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while True:
                message = await layer.receive(channel)
                for topic in message["topics"] if message["sender"] != _sender else ():
                    wakeups.wake(topic)
        except Exception as error:
            logger.warning("Wake-ups from Redis stopped (%s); listening again.", type(error).__name__)
            await layer.flush()
            await asyncio.sleep(RETRY_SECONDS)
