"""PDF, Word, Excel and notebook files as text. A child process parses them, so that a bad one harms only itself."""

import json
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import PurePath
from typing import BinaryIO

from instructions.errors import GuardRefusal
from instructions.tools.base import ToolError
from instructions.tools.files import extracting
from instructions.tools.files.child_process import run_until

PARSING_SECONDS = 20
MEMORY_BYTES = 2**30
_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
"""Starts an Office file that has a password, and one in the formats from before 2007."""


@dataclass(frozen=True)
class Kind:
    name: str
    label: str
    note: str


_AS_TEXT = "[This is the text of {}, without its pictures. files/edit and files/write cannot change it.]"
PDF = Kind("pdf", "a PDF", _AS_TEXT.format("a PDF"))
WORD = Kind("docx", "a Word document", _AS_TEXT.format("a Word document"))
EXCEL = Kind("xlsx", "a workbook", _AS_TEXT.format("a workbook as CSV"))
NOTEBOOK = Kind(
    "ipynb", "a notebook", '[These are the cells of a notebook. To edit it, read its JSON with "encoding": "utf-8".]'
)
NOT_A_NOTEBOOK = "[This is not the valid JSON of a notebook, so it is shown as it is.]"


def kind_of(name: str, head: bytes) -> Kind | None:
    """A name alone is not enough: report.xlsx may be a CSV file, and manual.pdf a pointer of Git LFS."""
    suffix = PurePath(name).suffix.lower()
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head[:1024]):
        return PDF
    if head.startswith((_ZIP, _OLE)):
        return {".docx": WORD, ".xlsx": EXCEL, ".xlsm": EXCEL}.get(suffix)
    return NOTEBOOK if suffix == ".ipynb" else None


def binary_kind_of(name: str, head: bytes) -> Kind | None:
    """A notebook is text already."""
    return None if (kind := kind_of(name, head)) is NOTEBOOK else kind


def refuse_flattening(path: str, before: bytes, content: str) -> None:
    """A model that has read a document as text may take it for a text file, and write that text back."""
    kind = kind_of(path, before)
    if kind is NOTEBOOK and not _json_fault(before) and (fault := _json_fault(content.removeprefix("\ufeff"))):
        raise GuardRefusal(
            f"Nothing was changed: {path} is a notebook, and would no longer be valid JSON ({fault}). Each line of a "
            'cell is a JSON string, which files/read shows with "encoding": "utf-8".'
        )
    if kind and kind is not kind_of(path, content[:1024].encode(errors="replace")):
        raise _not_text(path, kind)


def refuse_editing(path: str, data: bytes) -> None:
    """Even a PDF that is all ASCII holds offsets, which an edit would make wrong."""
    if kind := binary_kind_of(path, data):
        raise _not_text(path, kind)


def _not_text(path: str, kind: Kind) -> GuardRefusal:
    return GuardRefusal(
        f"Nothing was changed: {path} is {kind.label}, which plain text would destroy. "
        "Change it with a script, or write the text under another name."
    )


def _json_fault(text: str | bytes) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""


def text_of(kind: Kind, file: BinaryIO, path: str, stop: threading.Event) -> str | None:
    """None for a notebook that is not valid, whose own text shows best what is wrong with it."""
    if file.read(len(_OLE)) == _OLE:
        raise ToolError(f"{path} is encrypted, or in Office's old format. Ask the person for a copy with no password.")
    # -P keeps this folder's modules from hiding the standard library's.
    command = [sys.executable, "-P", extracting.__file__, kind.name, str(MEMORY_BYTES), str(PARSING_SECONDS + 5)]
    status, output = run_until(time.monotonic() + PARSING_SECONDS, stop, command, file)
    if status == 0:
        return output.decode()
    if status is None:
        ending = "was cancelled" if stop.is_set() else f"was stopped after {PARSING_SECONDS} s"
        raise ToolError(f"Reading {path} {ending}. Send it with files/attach, or take a part of it with exec.")
    if status == extracting.ENCRYPTED:
        raise ToolError(f"{path} is encrypted. Ask the person for a copy with no password.")
    if status == extracting.NO_TEXT:
        raise ToolError(f"{path} has no text: it is probably scanned. Send it with files/attach to see its pages.")
    if status == extracting.OUT_OF_MEMORY:
        raise ToolError(f"{path} takes too much memory to read. Take a part of it with exec.")
    if kind is NOTEBOOK:
        return None
    raise ToolError(f"{path} is damaged, or is not {kind.label}. Look into it with exec (file, unzip -l).")
