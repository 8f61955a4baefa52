"""Storing an artifact. Its manifest is what steps keep, and what browsers and scripts are given."""

import hashlib
from typing import Any, cast

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from conductor.db.fields import storable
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
    name, media_type, digest = storable(name)[-255:], media_type[:255], hashlib.sha256(data).hexdigest()
    facts: dict[str, Any] = {"name": name, "media_type": media_type, "size": len(data), "sha256": digest}
    key = Artifact.objects.create(conversation_id=conversation_id, message_id=message_id, data=data, **facts).key
    return cast(Manifest, {"key": key, **facts, "url": f"/api/v1/artifacts/{key}"})
