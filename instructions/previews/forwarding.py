"""One preview: a listener on the host that passes a browser's requests to a port of the private localhost.

The model wrote the server behind it. Browsers share cookies among a host's ports, and their same-site rules ignore
ports too, so a preview has a loopback address that is not the console's. That makes it a different site altogether.
"""

import socket
from contextlib import closing
from http import HTTPStatus
from pathlib import Path

import h11
from django.utils.crypto import salted_hmac

from instructions.network import loop
from instructions.network.inside import connect_inside
from instructions.network.peers import Peer, serve
from instructions.network.relaying import Http, end_to_end, relay
from instructions.previews.headers import Translation
from instructions.workspaces.destinations import LOCALHOST, Address


def address_of(workspace_id: int) -> str:
    """A workspace's previews share cookies, as its servers would on localhost, and share none with another's."""
    digest = salted_hmac(__name__, str(workspace_id), algorithm="sha256").digest()
    return ".".join(map(str, (127, *(1 + byte % 254 for byte in digest[:3]))))


class ForwardedPort:
    def __init__(self, workspace_id: int, root: Path, bound_to: Address, port: int) -> None:
        # Any free port, since the job's own would get in the way of the person's server for the same project.
        listener = socket.create_server((address_of(workspace_id), 0))
        self._translation = Translation("{}:{}".format(*listener.getsockname()), port)
        self._root = root
        self._addresses = list(dict.fromkeys([*([] if bound_to.is_unspecified else [bound_to]), *LOCALHOST]))
        self._serving = loop.submit(serve(listener, self._attend))

    @property
    def url(self) -> str:
        return f"http://{self._translation.outer}/"

    def close(self) -> None:
        self._serving.cancel()

    async def _attend(self, peer: Peer) -> None:
        browser, translation = Http(peer, h11.SERVER), self._translation
        while request := await browser.next_request():
            # Under another name, a web page could have pointed its own host here and would read the answers.
            if dict(request.headers).get(b"host") != translation.outer.encode() or not request.target.startswith(b"/"):
                return await browser.refuse(HTTPStatus.MISDIRECTED_REQUEST, "Open this preview by its own address.")
            headers = translation.inward(end_to_end(request))
            inward = h11.Request(method=request.method, target=request.target, headers=headers)
            try:
                with closing(await connect_inside(self._root, self._addresses, translation.port)) as server:
                    await relay(browser, inward, server, translation.outward)
            except (OSError, h11.ProtocolError):
                text = f"The job does not answer in plain HTTP on port {translation.port}. If it is restarting, reload."
                return await browser.refuse(HTTPStatus.BAD_GATEWAY, text)
        return None
