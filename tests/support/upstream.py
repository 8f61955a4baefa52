"""A company's proxy, on loopback. Whatever host it is asked for, it leads to one site of the test's own."""

import base64
import select
import socket

from tests.support.packages import Pages, Site

LOGIN = "ada:upstream-pass-1234"


class Upstream(Site):
    def __init__(self, tls=None):
        super().__init__(handler=_Forwarding, tls=tls)
        self.leads_to = None


class _Forwarding(Pages):
    def admits(self):
        self.server.requests.append((self.requestline, self.headers))
        if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            self.answer(407, b"")
        elif "blocked" in self.path:
            self.answer(403, b"")
        else:
            return True
        return False

    def do_GET(self):
        if self.admits():
            self.answer(200, self.server.leads_to.pages["/"][1])

    def do_POST(self):
        if self.admits():
            self.answer(200, self.rfile.read(int(self.headers["Content-Length"])))

    def do_CONNECT(self):
        self.close_connection = True
        if not self.admits():
            return
        with socket.create_connection(("127.0.0.1", self.server.leads_to.port)) as site:
            self.send_response(200)
            self.end_headers()
            other = {site: self.connection, self.connection: site}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
