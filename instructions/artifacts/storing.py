"""Keeping bytes, and describing them to a browser."""

import hashlib

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from conductor.fields import storable
from instructions.artifacts.models import Artifact

TEXT = "text/plain"


class Manifest(TypedDict):
    key: str
    name: str
    media_type: str
    size: int
    sha256: str
    url: str


def store(name: str, media_type: str, data: bytes, *, conversation_id: int, message_id: int | None = None) -> Manifest:
    artifact = Artifact.objects.create(
        conversation_id=conversation_id,
        message_id=message_id,
        name=storable(name)[-255:],
        media_type=media_type[:255],
        size=len(data),
        sha256=hashlib.sha256(data).hexdigest(),
        data=data,
    )
    return Manifest(
        key=artifact.key,
        name=artifact.name,
        media_type=artifact.media_type,
        size=artifact.size,
        sha256=artifact.sha256,
        url=f"/api/v1/artifacts/{artifact.key}",
    )
