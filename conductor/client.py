"""The REST client that commands and hosts use. It needs neither Django nor the database."""

import http.client
import json
import os
from typing import Any
from urllib.parse import urlencode, urlsplit

from conductor import home

ANSWER_SECONDS = 60


class ClientError(Exception):
    def __init__(self, code: str, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class Unreachable(ClientError):
    def __init__(self, url: str) -> None:
        where = f" at {url}" if url else ""
        super().__init__("no_server", f"Conductor is not running{where}. Start it with `conductor serve`.")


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
        if kind is None or not address.hostname:
            raise ClientError("bad_url", f"CONDUCTOR_URL is {self.url!r}. It should look like http://127.0.0.1:8722.")
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            connection = kind(address.netloc, timeout=ANSWER_SECONDS + query.get("wait", 0))
            try:
                target = f"{address.path}/api/v1{path}?{urlencode(query)}"
                connection.request(method, target, None if body is None else json.dumps(body), headers)
                response = connection.getresponse()
                status, content = response.status, response.read()
            finally:
                connection.close()
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(self.url) from error
        try:
            answer: Any = json.loads(content or "null")
            if status >= 300:
                raise ClientError(answer["code"], answer["message"], status)
        except (ValueError, KeyError, TypeError):
            raise ClientError("bad_answer", f"{self.url} answered {status}, not as Conductor does.", status) from None
        return answer
