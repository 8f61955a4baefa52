"""The consumer at /ws/browser/: frames in, their answers and the outbox out."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from autobahn.exception import Disconnected
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.db import OperationalError
from django.http.request import split_domain_port, validate_host

from bridge.browsers import connections
from bridge.browsers.connections import Connection
from bridge.deliveries import offering
from bridge.deliveries.offering import Frame
from bridge.rounds import recovery
from bridge.socket import dispatch
from conductor.db.shortcuts import in_thread
from conductor.errors import Unauthorized, storage_refusal
from conductor.runtime import wakeups
from conductor.web.middleware import is_extension

logger = logging.getLogger(__name__)

HELLO_SECONDS = 5
UNAUTHORIZED = 4401
OTHER_PROTOCOL = 4426
TRY_AGAIN = 4503
NEWS_SECONDS = 0.25
"""The least time between two `browser.changed` frames."""


class BrowserConsumer(AsyncWebsocketConsumer):
    """It needs no channel layer: wake-ups reach it, from this process or another."""

    def __init__(self) -> None:
        super().__init__()
        self.connection: Connection | None = None
        self.tasks: list[asyncio.Task[None]] = []
        # Taken to answer a frame and to empty the outbox, so that an ack always goes before the delivery it leads to.
        self.turn = asyncio.Lock()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Channels' own loop starts a task for each frame, and visits the one thread that all sockets share.
        self.scope, self.base_send = scope, send
        try:
            while (event := await receive())["type"] != "websocket.disconnect":
                await getattr(self, event["type"].replace(".", "_"))(event)
        finally:
            for task in self.tasks:
                task.cancel()
            if self.connection:
                await in_thread(connections.disconnect, self.connection)

    async def connect(self) -> None:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        known_host = validate_host(split_domain_port(headers.get(b"host", ""))[0], settings.ALLOWED_HOSTS)
        if not known_host or (b"origin" in headers and not is_extension(headers[b"origin"])):
            await self.close()
            return
        await self.accept()
        self.start(self.expect_hello())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        async with self.turn:
            try:
                if self.connection is None:
                    await self.greet(text_data)
                elif reply := await in_thread(dispatch.answer, self.connection, text_data):
                    await self.send_frame(reply)
            except Unauthorized:
                await self.close(UNAUTHORIZED)

    async def greet(self, text: str | None) -> None:
        try:
            self.connection, welcome = await in_thread(dispatch.greet, text)
        except dispatch.OtherProtocol as refusal:
            await self.send_frame(dispatch.error_frame(refusal))
            await self.close(OTHER_PROTOCOL)
            return
        except OperationalError as error:
            await self.send_frame(dispatch.error_frame(storage_refusal(error)))
            await self.close(TRY_AGAIN)
            return
        await self.send_frame(welcome)
        topics = (connections.topic_of(self.connection.key), connections.EVERY_SOCKET)
        self.start(self.keep_sending(self.connection, _outgoing, *topics))
        if "recover" in self.connection.features:
            self.start(self.keep_sending(self.connection, recovery.collect, recovery.TOPIC))
        if "changed" in self.connection.features:
            self.start(self.tell_news())

    async def expect_hello(self) -> None:
        await asyncio.sleep(HELLO_SECONDS)
        async with self.turn:
            if self.connection is None:
                await self.close(UNAUTHORIZED)

    async def keep_sending(
        self, connection: Connection, due: Callable[[Connection], list[Frame]], *topics: str
    ) -> None:
        with wakeups.subscription(*topics) as woken:
            while True:
                try:
                    async with self.turn:
                        for frame in await in_thread(due, connection):
                            await self.send_frame(frame)
                except Unauthorized:
                    await self.close(UNAUTHORIZED)
                    return
                except OperationalError as error:
                    logger.warning("%s", storage_refusal(error).message)
                except Exception:
                    logger.exception("The outbox could not be read")
                await wakeups.pause(woken)

    async def tell_news(self) -> None:
        with wakeups.subscription(wakeups.ATTENTION) as woken:
            while await woken.wait():
                woken.clear()
                await self.send_frame({"type": "browser.changed"})
                await asyncio.sleep(NEWS_SECONDS)

    def start(self, work: Coroutine[None, None, None]) -> None:
        self.tasks.append(asyncio.create_task(work))

    async def send_frame(self, frame: Frame) -> None:
        # Daphne drops a frame for a closed socket, but raises for one that is still closing.
        with contextlib.suppress(Disconnected):
            await self.send(json.dumps(frame))


def _outgoing(connection: Connection) -> list[Frame]:
    connections.check_still_paired(connection)
    return offering.collect(connection)
