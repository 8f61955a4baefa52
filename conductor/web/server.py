"""The web server: daphne, on a socket that is already open."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from conductor import home
from conductor.privacy import logs
from conductor.system import programs

DEFAULT_PORT = 8722
# SQLite has one writer, and more threads only contend with it for the interpreter: 12 were a fifth slower than 4.
DATABASE_THREADS = 12 if settings.DATABASE_URL else 4


def publish_address(listener: socket.socket, host: str) -> str:
    """Tell this machine's client commands where the server is, and accept that name in the Host header."""
    name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    settings.ALLOWED_HOSTS.append(name)
    url = f"http://{name}:{listener.getsockname()[1]}"
    home.update_json(settings.DATA_FOLDER / home.SERVER, {"url": url})
    return url


def local_url() -> str:
    """Where this data folder's server last listened, or nothing if it has never run."""
    return str(home.read_json(settings.DATA_FOLDER / home.SERVER).get("url", ""))


def published_url() -> str:
    """Where people and their browsers reach the server."""
    return settings.PUBLIC_URL or local_url() or f"http://127.0.0.1:{DEFAULT_PORT}"


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve until Ctrl-C, SIGTERM or the terminal's closing."""
    # Importing daphne installs Twisted's reactor, which no other command should pay for.
    from daphne.server import Server, reactor, twisted_loop

    class AdoptingServer(Server):
        def start(self) -> None:
            logs.catch_twisted()
            reactor.adoptStreamPort(listener.fileno(), listener.family, self.http_factory)
            on_ready()

        def kill_all_applications(self) -> Any:
            # daphne's version fails on a finished connection, which no longer has an application.
            for details in self.connections.values():
                if application := details.get("application_instance"):
                    application.cancel()

    server = AdoptingServer(
        import_string("conductor.asgi.application"),
        endpoints=["adopted"],
        signal_handlers=False,
        websocket_timeout=-1,
        websocket_max_message_size=settings.FRAME_BYTES,
        websocket_max_frame_size=settings.FRAME_BYTES,
    )
    server.endpoints = []
    server.ready_callable = server.start
    loop: asyncio.AbstractEventLoop = twisted_loop
    loop.set_default_executor(ThreadPoolExecutor(DATABASE_THREADS, "database"))
    for number in (signal.SIGINT, signal.SIGTERM, programs.HANG_UP):
        programs.on_signal(loop, number, server.stop)
    # Objects loaded at start-up are never freed, and the collector's scans of them would stall messages by 100 ms.
    gc.freeze()
    gc.set_threshold(5000)  # most of a message's objects are gone by then, and need never be scanned
    # Every query releases the GIL, and by default would wait 5 ms to get it back from a thread that is parsing.
    sys.setswitchinterval(0.0005)
    server.run()
