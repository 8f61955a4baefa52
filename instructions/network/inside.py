"""Connecting from the server to a port of a workspace's private localhost."""

import socket
from collections.abc import Sequence
from pathlib import Path

from instructions.network.loop import off_loop
from instructions.network.peers import Peer
from instructions.sandbox import loopback
from instructions.workspaces.destinations import Address


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


async def connect_inside(root: Path, addresses: Sequence[Address], port: int) -> Peer:
    """Try each address in turn, and raise the last one's OSError."""
    try:
        unconnected = await off_loop(loopback.new_socket, root, family_of(addresses[0]))
        return await Peer.connect(unconnected, (str(addresses[0]), port))
    except OSError:
        if len(addresses) == 1:
            raise
    return await connect_inside(root, addresses[1:], port)
