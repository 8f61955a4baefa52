"""A sandboxed command's way out: the listeners on its workspace's private localhost, and the variables that name them.

A workspace has one proxy port. Each command is given its own address in 127.0.0.0/8 to reach it by, which tells whose
a connection is without a login that some programs could not send.
"""

import asyncio
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings

from instructions.network import loop, proxy
from instructions.network.admission import Admission
from instructions.network.asking import Asker
from instructions.network.inside import family_of
from instructions.network.package_files import install_settings
from instructions.network.package_settings import read_settings
from instructions.network.peers import Peer, cancel, serve
from instructions.network.proxy import Place
from instructions.sandbox import loopback
from instructions.sandbox.processes import Running
from instructions.sandbox.sockets import tcp_sockets
from instructions.workspaces.destinations import Destination, parse_entries
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace

CLOSE_SECONDS = 10
OWN_HOSTS = "localhost,.localhost,127.0.0.1,0.0.0.0,::1"
PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
# Otherwise `npm test` would ask the person about a host, only to look for a newer npm.
QUIET = {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "DO_NOT_TRACK": "1"}
# These would send one tool to a proxy that it cannot reach, or past ours.
OVERRIDING = {"no_proxy", "pip_proxy", "cargo_http_proxy", "npm_config_globalconfig"}
OVERRIDING |= {"npm_config_proxy", "npm_config_https_proxy", "npm_config_http_proxy", "npm_config_noproxy"}


class _Listeners:
    """Those of one workspace."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.outlets: dict[str, Outlet] = {}
        """The running commands, by their address."""
        self._twins: dict[Place, Future[None]] = {}
        self._forwarded: dict[Place, Destination] = {}
        listener = self._listen(socket.AF_INET, "0.0.0.0", 0)
        self.port: int = listener.getsockname()[1]
        self._proxy = loop.submit(serve(listener, self._attend))

    def forward(self, named: Sequence[Destination]) -> None:
        """Programs go straight to localhost, so each named port of the host's gets a twin on the private one."""
        # Where two names stand for one port, the first is used.
        wanted = {
            (one.addresses[0], port): Destination(one.host, port) for one in reversed(named) for port in one.ports
        }
        for place in self._twins.keys() - wanted.keys():
            self._twins.pop(place).cancel()
        for address, port in wanted.keys() - self._twins.keys():
            with suppress(OSError):  # one of the workspace's jobs has the port, and keeps it
                listener = self._listen(family_of(address), str(address), port)
                self._twins[address, port] = loop.submit(serve(listener, partial(self._attend_twin, (address, port))))
        self._forwarded = {place: wanted[place] for place in self._twins}

    def close(self) -> None:
        with _lock:
            del _listeners[self.root]
            self.forward([])
            self._proxy.cancel()

    def _listen(self, family: socket.AddressFamily, address: str, port: int) -> socket.socket:
        listener = loopback.new_socket(self.root, family)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((address, port))
            listener.listen(socket.SOMAXCONN)
        except OSError:
            listener.close()
            raise
        return listener

    async def _attend(self, peer: Peer) -> None:
        if outlet := self.outlets.get(peer.writer.get_extra_info("sockname")[0]):
            await outlet.attend(partial(proxy.attend, peer, root=self.root, forwarded=self._forwarded))

    async def _attend_twin(self, place: Place, peer: Peer) -> None:
        outlets = list(self.outlets.values())
        if len(outlets) > 1:
            port = peer.writer.get_extra_info("peername")[1]
            outlets = await loop.off_loop(lambda: [outlet for outlet in outlets if outlet.holds_port(port)])
        if outlets and (destination := self._forwarded.get(place)):
            await outlets[0].attend(partial(proxy.attend_forwarded, peer, destination=destination))


_lock = threading.Lock()
_listeners: dict[Path, _Listeners] = {}


class Outlet:
    """`instructions.sandbox.commands.Outlet` says when each of its methods is called."""

    def __init__(self, conversation_id: int, workspace: Workspace, folder: Folder, command: str) -> None:
        self._asker = Asker(conversation_id, workspace.pk, command)
        self._workspace = workspace
        self._folder = folder
        self._address = ".".join(map(str, (127, *(1 + secrets.randbelow(254) for _ in range(3)))))
        self._admission: Admission | None = None
        """Made by the first connection. Most commands make none."""
        self._connections: set[asyncio.Task[None]] = set()
        self.has_refused = False
        self._is_used = self._is_closed = False

    def prepare(self, env: dict[str, str]) -> dict[str, str]:
        root, self._settings = self._folder.root, read_settings()
        named = (*parse_entries(self._workspace.allowed_hosts), *self._settings.hosts)
        with _lock:
            if root not in _listeners:
                _listeners[root] = _Listeners(root)
                loopback.before_release(_listeners[root].close)
            self._listeners = _listeners[root]
            self._listeners.forward([one for one in named if one.is_loopback])
        # A package tool would give up long before a person has answered. The command's own time limit still holds.
        patience = str(settings.CONSENT_SECONDS)
        timeouts = dict.fromkeys(
            ["PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT", "CARGO_HTTP_TIMEOUT", "UV_HTTP_TIMEOUT"], patience
        )
        return (
            dict(self._settings.go)
            | QUIET
            | {name: value for name, value in env.items() if name.lower() not in OVERRIDING}
            | dict.fromkeys(PROXY_VARIABLES, f"http://{self._address}:{self._listeners.port}")
            | {"no_proxy": OWN_HOSTS, "NO_PROXY": OWN_HOSTS, "NODE_USE_ENV_PROXY": "1"}
            | timeouts
            | {"npm_config_fetch_timeout": f"{patience}000"}
            | install_settings(self._settings, self._folder)
        )

    def prepare_look(self) -> dict[str, str]:
        """`pip config list` and `npm config get registry` must tell what an install would use."""
        packages = read_settings()
        variables = install_settings(packages, self._folder)
        return dict(packages.go) | variables | {name.upper(): value for name, value in variables.items()}

    def open(self, running: Running) -> None:
        self._running = running
        self._listeners.outlets[self._address] = self
        running.at_end.append(self._close)

    @property
    def waited_seconds(self) -> float:
        return self._admission.waited_seconds if self._admission else 0

    def advice(self) -> str:
        reached = self._admission.reached & self._settings.signed_in if self._admission else set()
        if not reached:
            return ""
        return (
            f"The person's own settings sign in to {', '.join(sorted(map(str, reached)))}, and their login stays "
            'out of the sandbox. If that host refused the command, send it in the JSON form with "sandbox": false.'
        )

    def holds_port(self, port: int) -> bool:
        return any(one.port == port for one in tcp_sockets(self._running.process_ids()))

    async def attend(self, handle: Callable[[Admission], Awaitable[None]]) -> None:
        """Handle a connection, for no longer than the command runs."""
        self._is_used = True
        if self._is_closed:
            return
        self._admission = self._admission or Admission(self._asker, self._settings, self._tell)
        task = asyncio.current_task()
        assert task
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        await handle(self._admission)

    def _tell(self, text: str) -> None:
        self.has_refused = True
        self._running.output.add(f"\n[{text}]\n".encode(errors="replace"))

    def _close(self) -> None:
        # `attend` sets and reads these two the other way round, so no connection is missed by both.
        self._is_closed = True
        self._listeners.outlets.pop(self._address, None)
        if self._is_used:
            with suppress(TimeoutError):
                loop.submit(self._end_connections()).result(CLOSE_SECONDS)

    async def _end_connections(self) -> None:
        await cancel(*self._connections)
        if self._admission:
            await self._admission.finish()
