import asyncio
import socket

import pytest

from instructions.network.peers import serve


@pytest.mark.parametrize("passes", range(5))
def test_a_listener_that_is_closed_as_a_connection_arrives_closes_it_quietly(passes):
    """`passes` counts the loop's passes between the two, so each order of their callbacks is met."""
    failures = []

    async def close_while_connecting():
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, failure: failures.append(failure["message"]))
        listener = socket.create_server(("127.0.0.1", 0))
        serving = asyncio.create_task(serve(listener, lambda peer: asyncio.Event().wait()))
        await asyncio.sleep(0)
        client = socket.create_connection(listener.getsockname(), timeout=30)
        for _ in range(passes):
            await asyncio.sleep(0)
        loop.call_soon(serving.cancel)
        await asyncio.wait([serving])
        return client

    with asyncio.run(close_while_connecting()) as client:
        try:
            received = client.recv(1)
        except ConnectionResetError:
            received = b""
    assert (received, failures) == (b"", [])
