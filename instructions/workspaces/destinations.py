"""Hosts and ports that commands ask to reach, a workspace's list of allowed ones, and the check of their addresses.

Nothing here resolves a name or connects to anything.
"""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

WEB_PORTS = {"http": 80, "https": 443}
NAME_CHARACTERS = 253
LOCALHOST = (IPv4Address("127.0.0.1"), IPv6Address("::1"))

_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")
_HOST_AND_PORT = re.compile(r"(?:\[(?P<bracketed>[0-9a-f.]*:[0-9a-f:.]*)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_NAT64 = ip_network("64:ff9b::/96")
# Python's own table has these right only from 3.11.10 on.
_ALSO_PRIVATE = [ip_network("192.0.0.0/24"), ip_network("64:ff9b:1::/48")]


@dataclass(frozen=True)
class Destination:
    host: str
    """A name in lower case, or an address in its usual form. In a list, `*.name` stands for every name under it."""
    port: int | None = None
    """In a list, None stands for the web's two ports."""

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def ports(self) -> tuple[int, ...]:
        return (self.port,) if self.port else tuple(WEB_PORTS.values())

    @property
    def entry(self) -> "Destination":
        """What a person is asked about, and what a list then holds."""
        return Destination(self.host) if self.port in WEB_PORTS.values() else self

    @property
    def addresses(self) -> tuple[Address, ...]:
        """Those that are known without asking a name server."""
        if self.host == "localhost" or self.host.endswith(".localhost"):
            return LOCALHOST
        with suppress(ValueError):
            return (ip_address(self.host),)
        return ()

    @property
    def is_loopback(self) -> bool:
        return any(address.is_loopback for address in self.addresses)

    def covers(self, other: "Destination") -> bool:
        under = self.host.startswith("*.") and other.host.endswith(self.host[1:]) and not other.addresses
        return (under or self.host == other.host) and set(other.ports) <= set(self.ports)


def parse_destination(text: str) -> Destination:
    """Read `host` or `host:port`, and raise ValueError for anything else."""
    found = _HOST_AND_PORT.fullmatch(text.lower())
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError(text)
    port = int(found["port"]) if found["port"] else None
    if found["bracketed"]:
        address = IPv6Address(found["bracketed"])
        return Destination(str(address.ipv4_mapped or address), port)
    name = found["plain"].removesuffix(".")
    if len(name) > NAME_CHARACTERS or not _NAME.fullmatch(name):
        raise ValueError(text)
    # A resolver takes 2130706433 and 0x7f.1 for 127.0.0.1.
    with suppress(OSError):
        name = socket.inet_ntoa(socket.inet_aton(name))
    return Destination(name, port)


def destination_of(url: str) -> Destination:
    """Raise ValueError unless it is a web address."""
    parts = urlsplit(url)
    if parts.scheme not in WEB_PORTS:
        raise ValueError(parts.scheme)
    found = parse_destination(parts.netloc.rpartition("@")[2])
    return Destination(found.host, found.port or WEB_PORTS[parts.scheme])


def parse_entry(line: str) -> Destination:
    """Read one line of a list of allowed hosts."""
    found = parse_destination(line.removeprefix("*."))
    if not line.startswith("*."):
        return found
    if found.addresses:
        raise ValueError(line)
    return Destination(f"*.{found.host}", found.port)


def parse_entries(text: str) -> tuple[Destination, ...]:
    """The console refuses a line that cannot be read. One that is stored all the same allows nothing."""
    entries = []
    for line in text.split():
        with suppress(ValueError):
            entries.append(parse_entry(line))
    return tuple(entries)


def is_listed(destination: Destination, entries: Iterable[Destination]) -> bool:
    return any(entry.covers(destination) for entry in entries)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        if carried:
            return is_public(carried)
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or any(address in network for network in _ALSO_PRIVATE)
    return address.is_global and not special


def may_connect(address: Address, port: int, entries: Iterable[Destination]) -> bool:
    """Whether an allowed name may lead here: to a public address, or to one that the list itself names."""
    return is_public(address) or any(address in entry.addresses and port in entry.ports for entry in entries)
