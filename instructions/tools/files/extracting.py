"""The program that turns the document on its standard input into text: `extracting.py KIND MEMORY_BYTES CPU_SECONDS`.

It imports little of Conductor's, and each library only for its own kind. It reports a failure by its exit status.
"""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from typing import Any, BinaryIO

from conductor.system import programs

ENCRYPTED, NO_TEXT, OUT_OF_MEMORY = 10, 11, 12
MOST_CHARACTERS = 4 * 2**20
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_INLINE_DATA = re.compile(r"(data:[\w/+.-]+;base64,)[A-Za-z0-9+/=]{100,}")


def pdf(file: BinaryIO) -> Iterator[str]:
    from pypdf import PdfReader

    reader = PdfReader(file)
    # Many are encrypted only to forbid printing, and open with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit(ENCRYPTED)
    has_text = False
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text().strip()
        has_text = has_text or bool(text)
        yield f"[Page {number}]\n{text}" if text else f"[Page {number} has no text. It may be scanned.]"
    if not has_text:
        sys.exit(NO_TEXT)


def docx(file: BinaryIO) -> Iterator[str]:
    from docx import Document

    document = Document(file)
    margins = (part for section in document.sections for part in (section.header, section.footer))
    texts = ("\n".join(_word_blocks(part)).strip() for part in margins if not part.is_linked_to_previous)
    lines = [*(f"[Header or footer] {text}" for text in dict.fromkeys(texts) if text), *_word_blocks(document)]
    if not "".join(lines).strip() and document.inline_shapes:
        sys.exit(NO_TEXT)
    yield from lines
    yield from (f"[Comment by {comment.author}] {comment.text}" for comment in document.comments)
    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")):
            yield from _word_notes(relation.target_part.blob)


def _word_blocks(container: Any, parent: Any = None) -> Iterator[str]:
    """Paragraphs and tables in order. python-docx's own text skips content controls and tracked insertions."""
    from docx.table import Table
    from docx.text.paragraph import Paragraph

    if parent is None:
        parent, container = container, getattr(container._element, "body", container._element)
    for element in container:
        tag = element.tag.rpartition("}")[2]
        if tag == "p":
            style = getattr(Paragraph(element, parent).style, "name", None) or ""
            level = re.fullmatch(r"Heading (\d)", style)
            is_item = style.startswith("List") or element.xpath("./w:pPr/w:numPr")
            # A text box is stored twice, the second time as a fallback for old readers.
            runs = element.xpath(
                ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"
            )
            yield ("#" * int(level[1]) + " " if level else "- " if is_item else "") + "".join(run.text for run in runs)
        elif tag == "tbl":
            for row in Table(element, parent).rows:
                yield "| " + " | ".join(" ".join(_word_blocks(cell)) for cell in row.cells) + " |"
        elif tag in ("sdt", "sdtContent"):
            yield from _word_blocks(element, parent)


def _word_notes(xml: bytes) -> Iterator[str]:
    from docx.oxml import parse_xml

    for note in parse_xml(xml):
        if text := "".join(piece.text or "" for piece in note.iter("{*}t")).strip():
            yield f"[Note] {text}"


def xlsx(file: BinaryIO) -> Iterator[str]:
    from openpyxl import load_workbook

    # A workbook that a script wrote has formulas with no values yet, so both are read.
    values, formulas = (load_workbook(file, read_only=True, data_only=data_only) for data_only in (True, False))
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        yield f"[Sheet {sheet.title}{'' if sheet.sheet_state == 'visible' else ', hidden'}]"
        # Some programs store a wrong size, and the rows beyond it would be lost.
        sheet.reset_dimensions()
        written.reset_dimensions()
        last = 0
        for number, rows in enumerate(zip(sheet.values, written.values, strict=True), 1):
            cells = [_cell(formula if value is None else value) for value, formula in zip(*rows, strict=True)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                if number > last + 1:
                    yield f"[Row {number}]"
                last = number
                yield _csv_line(cells)


def _cell(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel keeps
    return "" if value is None else str(getattr(value, "text", value))  # an array formula is an object


def _csv_line(cells: Iterable[str]) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def ipynb(file: BinaryIO) -> Iterator[str]:
    for number, cell in enumerate(json.load(file)["cells"], 1):
        yield f"[Cell {number}, {cell['cell_type']}]\n{_joined(cell['source'])}"
        for output in cell.get("outputs", ()):
            yield f"[Output]\n{_COLOUR.sub('', _output(output))}"


def _output(output: dict[str, Any]) -> str:
    if output["output_type"] == "stream":
        return _joined(output["text"])
    if output["output_type"] == "error":
        return "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
    data = output["data"]
    shown = next((kind for kind in ("text/markdown", "text/plain", "text/html") if kind in data), None)
    left_out = [f"[{kind}, not shown]" for kind in data if kind.startswith("image/") or not shown]
    return "\n".join([_joined(data[shown]), *left_out] if shown else left_out)


def _joined(lines: str | list[str]) -> str:
    return _INLINE_DATA.sub(r"\1…", "".join(lines)).removesuffix("\n")


READERS: dict[str, Callable[[BinaryIO], Iterator[str]]] = {"pdf": pdf, "docx": docx, "xlsx": xlsx, "ipynb": ipynb}


def main(kind: str, memory_bytes: str, cpu_seconds: str) -> None:
    programs.limit_this_process(int(memory_bytes), int(cpu_seconds))  # its time too, in case the server dies first
    os.lseek(sys.stdin.fileno(), 0, os.SEEK_SET)
    room = MOST_CHARACTERS
    try:
        for text in READERS[kind](sys.stdin.buffer):
            if (room := room - len(text) - 1) < 0:
                text = text[: text.rfind("\n", 0, room) + 1] + "[The rest is too long to read. Take it with exec.]"
            sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
            if room < 0:
                return
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(*sys.argv[1:])
