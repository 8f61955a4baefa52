"""Connecting to an allowed host: resolve it once, check the addresses, and go there or to the upstream proxy."""

import asyncio
import base64
import os
import socket
import ssl
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

import h11

from instructions.network.loop import off_loop
from instructions.network.peers import Peer
from instructions.network.refusals import Reason, Refused
from instructions.network.relaying import Headers, Http
from instructions.workspaces.destinations import Address, Destination, destination_of

ADDRESS_SECONDS = 10
"""How long one address may take to answer, before the next is tried."""


@dataclass(frozen=True)
class Line:
    peer: Peer
    early: bytes = b""
    """What the host has sent already."""
    upstream_headers: Headers | None = None
    """Set when the peer is the upstream proxy itself, which takes whole URLs and these headers."""


async def dial(destination: Destination, may_use: Callable[[Address], bool], *, tunnel: bool) -> Line:
    """Raise Refused if there is no way. Without `tunnel`, the line is for one request in plain HTTP."""
    assert destination.port
    upstream = _upstream(destination, "https" if tunnel else "http")
    try:
        addresses = await _resolve(destination)
    except OSError:
        if not upstream:
            raise Refused(destination, Reason.UNREACHABLE, "Its name was not found.") from None
        addresses = []  # behind a proxy, often only the proxy knows outside names
    usable = list(filter(may_use, addresses))
    # The upstream proxy resolves the name again, and may pick any of its addresses.
    if usable != addresses and (upstream or not usable):
        raise Refused(destination, Reason.PRIVATE)
    try:
        if upstream:
            return await _through(upstream, destination, tunnel=tunnel)
        return Line(await _connect(usable, destination.port))
    except (OSError, h11.ProtocolError) as error:
        cause = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else type(error).__name__
        raise Refused(
            destination, Reason.UNREACHABLE, f"{'The upstream proxy' if upstream else 'Cause'}: {cause}."
        ) from None


async def secure(peer: Peer, host: str) -> None:
    await peer.writer.start_tls(await off_loop(_tls), server_hostname=host)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


async def _resolve(destination: Destination) -> Sequence[Address]:
    if destination.addresses:
        return list(destination.addresses)
    found = await off_loop(socket.getaddrinfo, destination.host, destination.port, 0, socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(row[4][0]) for row in found))


async def _connect(addresses: Sequence[Address], port: int) -> Peer:
    """Connect to the very addresses that were checked, since a name may resolve differently the next time."""
    failures = []
    for address in addresses:
        try:
            async with asyncio.timeout(ADDRESS_SECONDS):
                family = socket.AF_INET if address.version == 4 else socket.AF_INET6
                return await Peer.connect(socket.socket(family), (str(address), port))
        except OSError as error:
            failures.append(error)
    raise failures[0]


def _upstream(destination: Destination, scheme: str) -> str:
    """The address of the proxy that the server's environment names for this host, if any."""
    proxies = urllib.request.getproxies_environment()
    if destination.is_loopback or urllib.request.proxy_bypass_environment(str(destination), proxies):  # type: ignore[attr-defined]
        return ""
    url = proxies.get(scheme) or proxies.get("all", "")
    return url if not url or "://" in url else f"http://{url}"


async def _through(url: str, destination: Destination, *, tunnel: bool) -> Line:
    try:
        proxy, parts = destination_of(url), urlsplit(url)
    except ValueError:
        cause = "The upstream proxy in Conductor's environment is not an http:// or https:// address."
        raise Refused(destination, Reason.UNREACHABLE, cause) from None
    headers = []
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers.append((b"Proxy-Authorization", b"Basic " + base64.b64encode(login.encode())))
    peer = await _connect(await _resolve(proxy), proxy.ports[0])
    try:
        if parts.scheme == "https":
            await secure(peer, proxy.host)
        if not tunnel:
            return Line(peer, upstream_headers=headers)
        http, target = Http(peer, h11.CLIENT), str(destination).encode()
        request = h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *headers])
        await http.send(request, h11.EndOfMessage())
        answer = await http.receive()
        if http.state.their_state is not h11.SWITCHED_PROTOCOL:
            raise Refused(destination, Reason.UNREACHABLE, f"The upstream proxy answered {answer.status_code}.")
        return Line(peer, http.state.trailing_data[0])
    except BaseException:
        peer.close()
        raise
