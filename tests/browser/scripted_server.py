"""A server that speaks only the browser protocol, for tests that must choose each frame that the extension gets."""

import contextlib
import json
import threading
import uuid
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from bridge.browsers import export
from tests.support.waiting import wait_until

PLATFORMS = ("chatgpt", "gemini", "claude")


class ScriptedServer:
    def __init__(self, folder):
        self.frames, self.connections = [], []
        self._server = serve(self._talk, "127.0.0.1", 0, process_request=self._only_sockets, max_size=None)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.extension = folder / "extension"
        for name, content in export.files_for("").items():
            (self.extension / name).parent.mkdir(parents=True, exist_ok=True)
            (self.extension / name).write_bytes(content)
        url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        (self.extension / "pairing.json").write_text(json.dumps({"url": url, "token": "scripted"}))

    def close(self):
        self._server.shutdown()

    def join(self, browser):
        known = len(self.connections)
        browser.install(self.extension)
        wait_until(lambda: len(self.connections) > known, timeout=20)

    def send(self, kind, /, **fields):
        self.connections[-1].send(json.dumps({"type": kind, **fields}))

    def deliver(self, site, conversation_id, body, **fields):
        """Offer a delivery, and return its fields."""
        delivery_id = uuid.uuid4().hex
        marker = f"[baa:{delivery_id[:8]}]"
        delivery = {
            "delivery_id": delivery_id,
            "attempt": 1,
            "platform": site.platform,
            "conversation_id": conversation_id,
            "text": f"{marker} {body}",
            "marker": marker,
            "attachments": [],
        } | fields
        self.send("browser.deliver", **delivery)
        return delivery

    def received(self, kind, /, **fields):
        return [frame for frame in self.frames if ({"type": kind} | fields).items() <= frame.items()]

    def wait_for(self, kind, /, **fields):
        try:
            return wait_until(lambda: self.received(kind, **fields), 40, f"{kind} with {fields}")[0]
        except AssertionError as error:
            error.add_note(f"received: {self.frames}")
            raise

    def receipt(self, delivery, state, **fields):
        return self.wait_for("browser.delivery_receipt", delivery_id=delivery["delivery_id"], state=state, **fields)

    def _only_sockets(self, connection, request):
        return None if request.path == "/ws/browser/" else connection.respond(HTTPStatus.OK, "")

    def _talk(self, connection):
        with contextlib.suppress(ConnectionClosed):
            connection.recv()
            sites = {platform: {"send_gap_ms": 0, "selectors": {}} for platform in PLATFORMS}
            connection.send(json.dumps({"type": "hello_ack", "protocol": 1, "sites": sites}))
            self.connections.append(connection)
            for frame in map(json.loads, connection):
                self.frames.append(frame)
                connection.send(json.dumps({"type": "ok", "ref": frame["ref"]}))
