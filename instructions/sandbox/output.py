"""A command's output: bounded while it is read, and made readable afterwards."""

import re
import threading

from conductor.system import terminal

KEPT_BYTES = 16 * 1024 * 1024

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])")
OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)
BACKSPACED = re.compile(r"[^\n\x08]\x08")
CONTROL = re.compile(r"[\x01-\x08\x0b-\x1f\x7f-\x9f]+")


def readable(data: bytes | bytearray) -> str:
    """Return what a terminal would be left showing, as plain text."""
    text = ESCAPE.sub("", terminal.decode(data))
    if "\r" in text:
        text = OVERWRITTEN.sub("", text.replace("\r\n", "\n"))
    if "\b" in text:
        text = BACKSPACED.sub("", text)
    return CONTROL.sub("", text).replace("\0", "␀")


class Output:
    """The first and last bytes of a stream. One thread adds, and any may read."""

    def __init__(self, head_bytes: int = KEPT_BYTES // 2, tail_bytes: int = KEPT_BYTES // 2) -> None:
        self.size = 0
        self._head_bytes = head_bytes
        self._tail_bytes = tail_bytes
        self._head = bytearray()
        self._tail = bytearray()
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self.size += len(data)
            room = self._head_bytes - len(self._head)
            self._head += data[:room]
            self._tail += data[room:]
            del self._tail[: -self._tail_bytes]

    def tail(self) -> tuple[bytes, int]:
        """Return the last bytes, and the size of the stream that they end."""
        with self._lock:
            return bytes(self._tail), self.size

    def last(self, most_bytes: int) -> bytes:
        with self._lock:
            is_whole = self.size == len(self._head) + len(self._tail)
            return bytes((self._head[-most_bytes:] if is_whole else b"") + self._tail[-most_bytes:])[-most_bytes:]

    def text(self) -> str:
        with self._lock:
            left_out = self.size - len(self._head) - len(self._tail)
            if not left_out:
                return readable(self._head + self._tail)
            gap = f"[{left_out:,} bytes left out here; the output was {self.size:,} bytes in all]"
            return f"{readable(self._head)}\n{gap}\n{readable(self._tail)}"
