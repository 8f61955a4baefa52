"""A minimal browser: the WebSocket protocol and nothing else."""

import json
import time
import uuid

from websockets.sync.client import connect


def open_socket(server, **options):
    url = f"ws://127.0.0.1:{server.port}/ws/browser/"
    return connect(url, proxy=None, max_size=None, legacy=True, **options)


class Relay:
    def __init__(self, server, *, client_id=None, token=None, features=(), platforms=None):
        self.server = server
        self.client_id = client_id or uuid.uuid4().hex
        self.token = token or server.token("browser")
        self.features = list(features)
        self.listing = {} if platforms is None else {"platforms": platforms}
        self.connect()

    def connect(self):
        self.socket = open_socket(self.server)
        self.inbox = []
        abilities = {"features": self.features} | self.listing
        self.send("hello", protocol=1, token=self.token, client_id=self.client_id, **abilities)
        self.welcome = self.expect("hello_ack")

    def reconnect(self):
        self.close()
        self.connect()

    def close(self):
        self.socket.close()

    def send(self, type, **fields):
        self.socket.send(json.dumps({"type": type, **fields}))

    def expect(self, *types, timeout=60, **fields):
        """Take the first frame of these types and with these fields, keeping the others for later."""
        deadline = time.monotonic() + timeout
        while True:
            for frame in self.inbox:
                if frame["type"] in types and fields.items() <= frame.items():
                    self.inbox.remove(frame)
                    return frame
            self.inbox.append(json.loads(self.socket.recv(max(deadline - time.monotonic(), 0))))

    def ask(self, type, **fields):
        """Send a frame and return its answer."""
        self.send(type, ref=(ref := uuid.uuid4().hex), **fields)
        return self.expect("ack", "receipt_ack", "ok", "pong", "error", ref=ref)

    def unread(self, type="browser.deliver"):
        """The frames of this type that have come, once the server has had its turns to empty the outbox."""
        for _ in range(3):
            self.ask("ping")
        return [frame for frame in self.inbox if frame["type"] == type]

    def chat(self, **fields):
        return Chat(self, **fields)


class Chat:
    """One conversation in a minimal browser."""

    def __init__(self, relay, **fields):
        self.relay = relay
        self.address = {"platform": "chatgpt", "conversation_id": uuid.uuid4().hex} | fields

    def bind(self, mode=None, **fields):
        self.binding = self.relay.server.call("POST", "/bindings", self.address | {"mode": mode} | fields)
        return self

    def say(self, raw_text, id=None, **fields):
        """Relay a final message and return the answer to the frame."""
        message = {"assistant_message_id": id or uuid.uuid4().hex, "raw_text": raw_text, "observed_at": 1}
        return self.relay.ask("browser.final_message", **self.address | message | fields)

    def turn(self, kind, turn_id=None, **fields):
        return self.relay.ask("browser.turn", **self.address, kind=kind, turn_id=turn_id or uuid.uuid4().hex, **fields)

    def delivery(self):
        key = "conversation_id" if self.address.get("conversation_id") else "page_key"
        return self.relay.expect("browser.deliver", **{key: self.address[key]})

    def receipt(self, delivery, state="sent", **fields):
        return self.relay.ask("browser.delivery_receipt", delivery_id=delivery["delivery_id"], state=state, **fields)

    def reply(self):
        """Take the next delivery, report it sent, and return its text."""
        self.receipt(delivery := self.delivery())
        return delivery["text"]

    def exchange(self, raw_text, **fields):
        assert self.say(raw_text, **fields)["type"] == "ack"
        return self.reply()

    def overview(self):
        query = "&".join(f"{name}={value}" for name, value in self.address.items() if value)
        return self.relay.server.call("GET", f"/overview?{query}")["chat"]
