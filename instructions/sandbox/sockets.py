"""The TCP sockets that a command's processes hold, on Linux, in whichever network they run."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from instructions.workspaces.destinations import Address

LISTEN = "0A"


@dataclass(frozen=True)
class TcpSocket:
    address: Address
    port: int
    listens: bool


def socket_inodes(pid: int) -> set[int]:
    found = set()
    with suppress(OSError):
        for entry in list(os.scandir(f"/proc/{pid}/fd")):
            with suppress(OSError):
                if (target := os.readlink(entry)).startswith("socket:["):  # noqa: PTH115
                    found.add(int(target[8:-1]))
    return found


def tcp_sockets(pids: Sequence[int]) -> list[TcpSocket]:
    """They are looked up in the network of the first process, which for a command is its keeper."""
    held = set[int]().union(*map(socket_inodes, pids))
    return [one for inode, one in _table(pids[0]) if inode in held] if held else []


def listening_inodes(pid: int) -> set[int]:
    """Of every listener in this process's network."""
    return {inode for inode, one in _table(pid) if one.listens}


def _table(pid: int) -> Iterator[tuple[int, TcpSocket]]:
    for name in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in map(str.split, Path(f"/proc/{pid}/net/{name}").read_text().splitlines()[1:]):
                digits, _, port = row[1].partition(":")
                # The kernel prints an address as 32-bit words in the machine's own byte order.
                words = (int(digits[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(digits), 8))
                yield int(row[9]), TcpSocket(ip_address(b"".join(words)), int(port, 16), row[3] == LISTEN)
