"""What the client says when it cannot use the server."""

import contextlib
import socket
import ssl
import threading

import pytest
import trustme

from conductor import client
from conductor.client import Client, ClientError
from tests.support.server import free_port


def failure(url):
    with pytest.raises(ClientError) as raised:
        Client(url, "token").get("/status")
    return str(raised.value)


def with_unknown_certificate(connection):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    context.wrap_socket(connection, server_side=True).close()


def in_plain_http(connection):
    connection.recv(65536)
    connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


def never(connection):
    while connection.recv(65536):
        pass


@pytest.mark.parametrize(
    ("scheme", "answer", "told"),
    [
        ("https", with_unknown_certificate, "is not trusted: unable to get local issuer certificate"),
        ("https", in_plain_http, "If nothing serves TLS there, use http://"),
        ("http", with_unknown_certificate, "ended the connection with no answer"),
        ("https", never, "timed out. If nothing serves TLS there"),
        ("http", never, "timed out. The server may be frozen"),
    ],
)
def test_a_server_that_is_there_is_not_said_to_be_stopped(monkeypatch, scheme, answer, told):
    if answer is never:
        monkeypatch.setattr(client, "CONNECT_SECONDS" if scheme == "https" else "ANSWER_SECONDS", 0.2)

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        said = failure(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
    assert told in said
    assert "not running" not in said


def test_a_closed_port_and_a_mistyped_one_are_told_apart():
    assert "is not running" in failure(f"https://127.0.0.1:{free_port()}")
    assert "It should look like" in failure("http://127.0.0.1:port")
