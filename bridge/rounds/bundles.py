"""Text files as one text, each under its path, so that a project costs one upload at most."""

from collections.abc import Iterable

from conductor.db.fields import storable
from conductor.errors import Invalid
from conductor.masking.results import mask
from conductor.text.encodings import NotText, detect_encoding, printable
from conductor.text.visible import make_visible
from instructions.language import fence


def write_bundle(files: Iterable[tuple[str, bytes]]) -> str:
    """Each file is masked by itself, so that no secret is missed, or imagined, where two meet."""
    return "\n\n".join(f"File: {one_line(label)}\n{fence(mask(_text_of(label, data)))}" for label, data in files)


def one_line(label: str) -> str:
    return make_visible(storable(label)).replace("\n", "⟨U+000A⟩")


def _text_of(label: str, data: bytes) -> str:
    try:
        text = detect_encoding(data).show(data)
    except NotText as error:
        raise Invalid("invalid", f"{one_line(label)} cannot be bundled. {error}") from None
    return printable(text).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
