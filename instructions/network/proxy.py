"""The proxy's side of a command's connection: CONNECT tunnels, and requests in plain HTTP."""

from collections.abc import Collection
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import h11

from instructions.network.admission import Admission
from instructions.network.dialing import Line, secure
from instructions.network.inside import connect_inside
from instructions.network.peers import Peer, splice
from instructions.network.refusals import Refused
from instructions.network.relaying import Http, end_to_end, join, relay, with_host
from instructions.workspaces.destinations import Address, Destination, destination_of, parse_destination

Place = tuple[Address, int]


async def attend(peer: Peer, admission: Admission, root: Path, forwarded: Collection[Place]) -> None:
    """`forwarded` holds the ports of the private localhost that stand for the host's."""
    client = Http(peer, h11.SERVER)
    while request := await client.next_request():
        try:
            destination = _destination(request)
        except ValueError:
            text = "This proxy takes CONNECT host:port, and requests for a whole http:// or https:// URL."
            return await client.refuse(HTTPStatus.BAD_REQUEST, text)
        try:
            line = await _own_localhost(root, destination, forwarded)
            line = line or await admission.connect(peer, destination, tunnel=not request.target.startswith(b"http://"))
        except Refused as refusal:
            return await client.refuse(refusal.status, str(refusal))
        try:
            with closing(line.peer):
                await (_tunnel(client, line) if request.method == b"CONNECT" else _pass(client, request, line))
        except (OSError, h11.ProtocolError):
            return await client.refuse(HTTPStatus.BAD_GATEWAY, f"{destination.entry} gave no valid answer.")
    return None


async def attend_forwarded(peer: Peer, admission: Admission, destination: Destination) -> None:
    """A connection to a port of the private localhost that stands for one of the host's."""
    with suppress(Refused), closing((await admission.connect(peer, destination, tunnel=True)).peer) as server:
        await splice(peer, server)


def _destination(request: h11.Request) -> Destination:
    target = request.target.decode()
    found = parse_destination(target) if request.method == b"CONNECT" else destination_of(target)
    if not found.port:
        raise ValueError(target)
    return found


async def _own_localhost(root: Path, destination: Destination, forwarded: Collection[Place]) -> Line | None:
    """Some programs ignore NO_PROXY. For them too, localhost is first of all the workspace's own."""
    if destination.is_loopback and (destination.addresses[0], destination.port) not in forwarded:
        with suppress(OSError):
            return Line(await connect_inside(root, destination.addresses, destination.ports[0]))
    return None


async def _tunnel(client: Http, line: Line) -> None:
    await client.receive()
    await client.send(h11.Response(status_code=HTTPStatus.OK, reason="Connected", headers=[]))
    await join(client, line.peer, line.early)


async def _pass(client: Http, request: h11.Request, line: Line) -> None:
    url = urlsplit(request.target)
    if url.scheme == b"https":
        await secure(line.peer, _destination(request).host)
    # The URL is what was judged, so a Host header or a login in it may not say otherwise.
    host = url.netloc.rpartition(b"@")[2]
    target = (url.path or b"/") + (b"?" + url.query if url.query else b"")
    headers = with_host(end_to_end(request), host)
    if line.upstream_headers is not None:
        target, headers = b"http://" + host + target, headers + line.upstream_headers
    await relay(client, h11.Request(method=request.method, target=target, headers=headers), line.peer)
