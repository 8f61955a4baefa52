"""Encodings that several sites share."""

import asyncio
import json


class Feed:
    """A growing list that any number of readers follow, whether or not a page is still listening."""

    def __init__(self):
        self.items = []
        self.closed = False
        self._changed = asyncio.Event()

    def add(self, item):
        self.items.append(item)
        self._changed.set()

    def close(self):
        self.closed = True
        self._changed.set()

    async def follow(self, position=0):
        while position < len(self.items) or not self.closed:
            if position < len(self.items):
                yield self.items[position]
                position += 1
            else:
                self._changed.clear()
                await self._changed.wait()


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def sse(data, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {compact(data)}\n\n"


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def protobuf(fields):
    """Encode `{number: value}`. A list repeats its field; zero, false and empty text are left out."""
    encoded = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int) and value:
                encoded += _varint(number << 3) + _varint(int(value))
            elif isinstance(value, dict) or value:
                body = protobuf(value) if isinstance(value, dict) else value.encode()
                encoded += _varint(number << 3 | 2) + _varint(len(body)) + body
    return encoded


def read_protobuf(data, *path):
    """Return every value at a path of field numbers. The pages send length-delimited fields only."""
    found, position = [], 0

    def varint():
        nonlocal position
        byte = data[position]
        position += 1
        return byte if byte < 128 else byte & 127 | varint() << 7

    while position < len(data):
        number, length = varint() >> 3, varint()
        value = data[position : position + length]
        position += length
        if number == path[0]:
            found += read_protobuf(value, *path[1:]) if path[1:] else [value]
    return found


def read_text(data, *path):
    return b"".join(read_protobuf(data, *path)).decode()


async def changed_format(answer):
    """A format that the pages read and that no real site is known to use."""
    yield compact({"thread": answer.conversation.id, "utterance": answer.id}) + "\n"
    async for kind, text in answer.events.follow():
        if kind == "text":
            yield compact({"said": text}) + "\n"
