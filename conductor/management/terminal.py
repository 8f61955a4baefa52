"""Output for a person: untrusted text made harmless, in colour and paged when it goes to a terminal."""

import os
import pydoc
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from rich.console import Console
from rich.style import Style

from conductor.text.visible import make_visible

Line = Sequence[tuple[str, str]]
"""Pieces of text, each with a style in rich's notation, or an empty one."""


def show(lines: Iterable[Line], *, paged: bool = False) -> None:
    console = Console()
    coloured = bool(console.color_system) and not console.no_color

    def render(text: str, style: str) -> str:
        text = make_visible(text).replace("\n", "⟨U+000A⟩")
        return Style.parse(style).render(text) if coloured and style else text

    text = "".join("".join(render(*piece) for piece in line) + "\n" for line in lines)
    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "")
    if paged and pager and sys.stdout.isatty():
        os.environ["LESS"] = os.environ.get("LESS") or "FRX"
        pydoc.pipepager(text, pager)
    else:
        write_bytes(text.encode(sys.stdout.encoding, "backslashreplace"))


def write_bytes(data: bytes) -> None:
    """A reader such as `head` may leave early."""
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(data)
