"""A listening socket, opened before anything starts so that a busy port is a plain error. It needs no settings."""

import errno
import socket

from django.core.management import CommandError


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is in use. Stop what listens there, or pick another with --port."
            ) from None
        raise CommandError(f"Cannot listen on {host} port {port}: {error}. Pick another address or port.") from None
    # Connections inherit this. Without it, a delivery waits 40 ms behind the acknowledgement sent just before it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.listen(1024)
    listener.setblocking(False)
    return listener
