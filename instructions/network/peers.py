"""Connections on the network's loop: accepting them, noticing that the other end has gone, and joining two."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, TypeVar

import h11

logger = logging.getLogger(__name__)

T = TypeVar("T")

CHUNK_BYTES = 65536
# Further ones wait in the listener's queue. Each takes two of the server's descriptors, of which it may have 1,024.
MOST_CONNECTIONS = 128
RETRY_SECONDS = 0.5


class _Reader(asyncio.StreamReader):
    """Tells of the stream's end even while there is unread data before it."""

    def __init__(self) -> None:
        super().__init__(CHUNK_BYTES)
        self.ended = asyncio.Event()

    def feed_eof(self) -> None:
        super().feed_eof()
        self.ended.set()

    def set_exception(self, exc: Any) -> None:
        super().set_exception(exc)
        self.ended.set()


class Peer:
    def __init__(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer

    @classmethod
    async def of(cls, connected: socket.socket) -> "Peer":
        loop, reader = asyncio.get_running_loop(), _Reader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.create_connection(lambda: protocol, sock=connected)
        # With no buffer of its own, whatever was sent has left by the time that the connection is closed.
        transport.set_write_buffer_limits(0)
        return cls(reader, asyncio.StreamWriter(transport, protocol, reader, loop))

    @classmethod
    async def connect(cls, unconnected: socket.socket, address: tuple[str, int]) -> "Peer":
        try:
            unconnected.setblocking(False)
            await asyncio.get_running_loop().sock_connect(unconnected, address)
            return await cls.of(unconnected)
        except BaseException:
            unconnected.close()
            raise

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def while_here(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, but cancel it and raise ConnectionError if this peer hangs up first."""
        task, gone = asyncio.create_task(work), asyncio.create_task(self.reader.ended.wait())
        try:
            await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ConnectionAbortedError
            return task.result()
        finally:
            await cancel(task, gone)

    def close(self) -> None:
        self.writer.transport.abort()


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def splice(one: Peer, other: Peer) -> None:
    """Pass bytes both ways until both ends have finished, or one breaks."""

    async def pour(source: Peer, sink: Peer) -> None:
        while data := await source.reader.read(CHUNK_BYTES):
            await sink.send(data)
        if sink.writer.can_write_eof():
            sink.writer.write_eof()
        else:
            sink.writer.close()

    tasks = [asyncio.create_task(pour(one, other)), asyncio.create_task(pour(other, one))]
    try:
        await asyncio.gather(*tasks)
    finally:
        await cancel(*tasks)


async def _accept(listener: socket.socket) -> socket.socket:
    """asyncio's `sock_accept` loses a connection that arrives just as it is cancelled, and logs a traceback."""
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, arrived.set)
    try:
        await arrived.wait()
    finally:
        loop.remove_reader(listener)
    return listener.accept()[0]


async def serve(listener: socket.socket, handle: Callable[[Peer], Awaitable[None]]) -> None:
    """Handle the listener's connections until this is cancelled, and then close them and the listener."""
    room, tasks = asyncio.Semaphore(MOST_CONNECTIONS), set[asyncio.Task[None]]()

    async def attend(connected: socket.socket) -> None:
        try:
            with suppress(OSError, h11.ProtocolError), closing(await Peer.of(connected)) as peer:
                await handle(peer)
        except Exception:
            logger.exception("A connection of the proxy or of a preview failed")
        finally:
            room.release()

    listener.setblocking(False)
    try:
        while await room.acquire():
            try:
                connected = await _accept(listener)
            except OSError:  # no descriptor is free, or the other end has already gone
                room.release()
                await asyncio.sleep(RETRY_SECONDS)
                continue
            tasks.add(task := asyncio.create_task(attend(connected)))
            task.add_done_callback(tasks.discard)
    finally:
        await cancel(*tasks)
        listener.close()
