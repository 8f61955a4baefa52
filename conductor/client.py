"""The REST client that commands and hosts use. It needs neither Django nor the database."""

import http.client
import json
import os
import socket
import ssl
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

from conductor import home

CONNECT_SECONDS = 10
ANSWER_SECONDS = 60


class ClientError(Exception):
    def __init__(self, code: str, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class Unreachable(ClientError):
    def __init__(self, url: str, cause: Exception | None = None) -> None:
        super().__init__("no_server", _explain(url, cause))


def _explain(url: str, cause: Exception | None) -> str:
    match cause:
        case None | ConnectionRefusedError():
            return f"Conductor is not running{f' at {url}' if url else ''}. Start it with `conductor serve`."
        case ssl.SSLCertVerificationError():
            return (
                f"The TLS certificate of {url} is not trusted: {cause.verify_message.rstrip('.')}. "
                "Mend it, or if your own authority signed it, name that one's file in SSL_CERT_FILE."
            )
        case ssl.SSLError():
            return f"TLS with {url} failed ({cause.reason}). If nothing serves TLS there, use http:// instead."
        case TimeoutError() if "handshake" in str(cause):
            return f"TLS with {url} timed out. If nothing serves TLS there, use http:// instead."
        case TimeoutError():
            return f"The request to {url} timed out. The server may be frozen or overloaded, or the network down."
        case socket.gaierror():
            return f"The host name in {url} cannot be resolved ({cause.strerror}). Check CONDUCTOR_URL."
        case ConnectionError() | http.client.HTTPException():
            return f"{url} ended the connection with no answer. The server has stopped, or does not speak HTTP there."
        case _:
            return f"{url} cannot be reached ({cause})."


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.token = token

    @classmethod
    def discover(cls, scope: str) -> "Client":
        """Find the server through CONDUCTOR_URL and CONDUCTOR_TOKEN, or else through the data folder."""
        folder = home.data_folder()
        local_url = home.read_json(folder / home.SERVER).get("url", "")
        url = os.environ.get("CONDUCTOR_URL", "").rstrip("/") or local_url
        if not url:
            raise Unreachable("")
        # The data folder's tokens are only ever sent to the data folder's own server.
        local_token = home.read_json(folder / home.TOKENS).get(scope) if url == local_url else None
        token = os.environ.get("CONDUCTOR_TOKEN", "").strip() or local_token
        if not token:
            raise ClientError("no_token", f"Set CONDUCTOR_TOKEN to a token for {url} (`conductor token create`).")
        return cls(url, token)

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, None, **query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.request("POST", path, body, **query)

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        query = {name: value for name, value in query.items() if value is not None}
        address = urlsplit(self.url)
        kind = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}.get(address.scheme)
        bad_url = ClientError("bad_url", f"CONDUCTOR_URL is {self.url!r}. It should look like http://127.0.0.1:8722.")
        if kind is None or not address.hostname:
            raise bad_url
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        target = f"{address.path}/api/v1{path}?{urlencode(query)}"
        try:
            with closing(kind(address.netloc, timeout=CONNECT_SECONDS)) as connection:
                connection.connect()
                connection.sock.settimeout(ANSWER_SECONDS + query.get("wait", 0))
                connection.request(method, target, None if body is None else json.dumps(body), headers)
                response = connection.getresponse()
                status, content = response.status, response.read()
        except http.client.InvalidURL:
            raise bad_url from None
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(self.url, error) from error
        try:
            answer: Any = json.loads(content or "null")
            if status >= 300:
                raise ClientError(answer["code"], answer["message"], status)
        except (ValueError, KeyError, TypeError):
            raise ClientError("bad_answer", f"{self.url} answered {status}, not as Conductor does.", status) from None
        return answer
