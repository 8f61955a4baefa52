"""Carries wake-ups between the processes of a cluster, over the channel layer."""

import asyncio
import logging
import threading
import uuid

from channels.layers import get_channel_layer

from conductor.runtime import wakeups

logger = logging.getLogger(__name__)

GROUP = "wakeups"
_sender = uuid.uuid4().hex


def start() -> None:
    """Run on a loop of its own, since a worker has none and the layer belongs to one loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_until_complete, args=[_receive()], name="fanout", daemon=True).start()

    @wakeups.announced.add
    def forward(topic: str) -> None:
        asyncio.run_coroutine_threadsafe(_send(topic), loop)


async def _send(topic: str) -> None:
    try:
        await get_channel_layer().group_send(GROUP, {"type": "wake", "topic": topic, "sender": _sender})
    except Exception as error:
        logger.warning("A wake-up did not reach Redis (%s); the timers stand in.", type(error).__name__)


async def _receive() -> None:
    layer = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while True:
                message = await layer.receive(channel)
                if message["sender"] != _sender:
                    wakeups.wake(message["topic"])
        except Exception as error:
            logger.warning("Wake-ups from Redis stopped (%s); listening again.", type(error).__name__)
            await asyncio.sleep(wakeups.LOOK_SECONDS)
