"""What a job's server is told of the person's browser, and the browser of it.

The server sees itself called by `localhost` and its own port, since many dev servers refuse any other name.
"""

import re
from dataclasses import dataclass

from django.conf import settings

from instructions.network.relaying import Headers, with_host


@dataclass(frozen=True)
class Translation:
    outer: str
    """The preview's address and port."""
    port: int
    """The job's."""

    def inward(self, headers: Headers) -> Headers:
        inner = f"localhost:{self.port}".encode()
        ours = re.compile(rb"\Ahttp://%b(?=/|\Z)" % re.escape(self.outer.encode()))
        translated = []
        for name, value in headers:
            if name.lower() in (b"origin", b"referer"):
                value = ours.sub(b"http://" + inner, value)
            elif name.lower() == b"cookie":
                value = b";".join(pair for pair in value.split(b";") if not _is_the_consoles(pair)).strip()
                if not value:
                    continue
            translated.append((name, value))
        return with_host(translated, inner)

    def outward(self, headers: Headers) -> Headers:
        theirs = re.compile(rb"\Ahttp://(?:localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0):%d(?=[/?#]|\Z)" % self.port)
        return [
            (name, theirs.sub(f"http://{self.outer}".encode(), value) if name.lower() == b"location" else value)
            for name, value in headers
            if not (name.lower() == b"set-cookie" and _is_the_consoles(value))
        ]


def _is_the_consoles(cookie: bytes) -> bool:
    """A browser keeps these from a preview, which is another host. This holds for any other client too."""
    return cookie.partition(b"=")[0].strip().decode("latin-1") in (
        settings.SESSION_COOKIE_NAME,
        settings.CSRF_COOKIE_NAME,
    )
