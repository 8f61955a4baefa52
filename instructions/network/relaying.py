"""Passing HTTP/1.1 on, one request at a time, so that no later request on a connection goes by unseen."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import h11

from instructions.network.peers import CHUNK_BYTES, Peer, cancel, splice

Headers = list[tuple[bytes, bytes]]

HEAD_BYTES = 256 * 1024
ONE_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"proxy-authenticate", b"te"}


class Http:
    """One end of a conversation in HTTP. `role` is ours: h11.SERVER towards a client, and h11.CLIENT otherwise."""

    def __init__(self, peer: Peer, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.peer = peer
        self.state = h11.Connection(role, HEAD_BYTES)

    async def receive(self) -> Any:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(await self.peer.reader.read(CHUNK_BYTES))
        return event

    async def send(self, *events: h11.Event) -> None:
        await self.peer.send(b"".join(self.state.send(event) or b"" for event in events))

    async def next_request(self) -> h11.Request | None:
        """Return None when the connection takes no more."""
        if self.state.our_state is h11.DONE and self.state.their_state is h11.DONE:
            self.state.start_next_cycle()
        if self.state.our_state is not h11.IDLE:
            return None
        try:
            event = await self.receive()
        except h11.RemoteProtocolError:
            await self.refuse(HTTPStatus.BAD_REQUEST, "This is not a request in HTTP/1.1.")
            return None
        return event if isinstance(event, h11.Request) else None

    async def refuse(self, status: HTTPStatus, text: str) -> None:
        """Answer with our own words, unless an answer has begun."""
        if self.state.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            body = f"Conductor: {text}\n".encode()
            headers = {"Content-Type": "text/plain; charset=utf-8", "Content-Length": str(len(body))}
            headers |= {"Connection": "close", "X-Content-Type-Options": "nosniff"}
            await self.send(h11.Response(status_code=status, reason=status.phrase, headers=list(headers.items())))
            await self.send(h11.Data(body), h11.EndOfMessage())


def end_to_end(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    """The message's headers, less those that are about one connection."""
    names = {name for name, _ in message.headers}
    # With both, the next hop could see the body end elsewhere than we do, and take the rest for a request.
    dropped = ONE_HOP | ({b"content-length"} if b"transfer-encoding" in names else set())
    kept = [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]
    return [*kept, (b"Connection", b"Upgrade")] if b"upgrade" in names else kept


def with_host(headers: Headers, host: bytes) -> Headers:
    return [(b"Host", host), *((name, value) for name, value in headers if name.lower() != b"host")]


async def relay(client: Http, request: h11.Request, peer: Peer, edit: Callable[[Headers], Headers] = list) -> None:
    """Send `request` and the client's body to the peer, and its answer back. `edit` changes the answer's headers."""
    server = Http(peer, h11.CLIENT)
    await server.send(request)
    upload = asyncio.create_task(_pass_body(client, server))
    try:
        await client.peer.while_here(_pass_answer(server, client, edit))
    finally:
        await cancel(upload)
    if client.state.our_state is h11.SWITCHED_PROTOCOL:
        await join(client, peer, server.state.trailing_data[0])


async def join(client: Http, peer: Peer, early: bytes = b"") -> None:
    """HTTP has ended on this connection. `early` is what the peer has sent since."""
    await client.peer.send(early)
    await peer.send(client.state.trailing_data[0])
    await splice(client.peer, peer)


async def _pass_answer(server: Http, client: Http, edit: Callable[[Headers], Headers]) -> None:
    while client.state.our_state is h11.SEND_RESPONSE:
        head = await server.receive()
        await client.send(type(head)(status_code=head.status_code, reason=head.reason, headers=edit(end_to_end(head))))
    if client.state.our_state is h11.SEND_BODY:
        await _pass_body(server, client)


async def _pass_body(source: Http, sink: Http) -> None:
    while isinstance(event := await source.receive(), h11.Data):
        await sink.send(event)
    await sink.send(h11.EndOfMessage())
