import base64
import io
import json
import threading
import zipfile
from datetime import datetime

import docx
import openpyxl
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from instructions.tools.base import ToolError
from instructions.tools.files import documents
from tests.support.files import TOKEN


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def named(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def pdf(*pages, password=None):
    writer = pypdf.PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-128")
    return saved(writer.write)


def text_of(disk, name, data, **params):
    disk.put({name: data})
    return disk.run("read", path=name, **params).text.rpartition("\n\n[Th")[0]


def test_a_pdf_comes_by_page_and_masked(disk):
    text = text_of(disk, "report", pdf("Revenue rose", "", f"see {TOKEN}", password=""))
    assert text.startswith("[Page 1]\nRevenue rose\n[Page 2 has no text. It may be scanned.]\n[Page 3]\nsee [masked:")


def test_a_word_document_keeps_its_order_and_its_tracked_changes(disk):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("Größe", 2)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    paragraph = document.add_paragraph("Pay ", "List Bullet")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>10</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>20</w:t></w:r></w:ins>"))
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p><w:r><w:t>Filled in</w:t></w:r></w:p></w:sdtContent></w:sdt>"
    paragraph.addnext(parse_xml(control))
    expected = "[Header or footer] Draft\n## Größe\n| a | b |\n- Pay 20\nFilled in"
    assert text_of(disk, "a.DOCX", saved(document.save)) == expected


def test_a_workbook_comes_as_csv_by_sheet(disk):
    book = openpyxl.Workbook()
    book.active.append(["a, b", None, 0.1 + 0.2, datetime.fromisoformat("2024-02-01"), "=C1*2", 0])
    book.create_sheet("Two")["B4"] = "far"
    expected = '[Sheet Sheet]\n"a, b",,0.3,2024-02-01,=C1*2,0\n[Sheet Two]\n[Row 4]\n,far'
    assert text_of(disk, "a.xlsx", saved(book.save)) == expected


def test_a_notebook_comes_without_its_pictures_and_can_be_read_as_json(disk):
    picture = base64.b64encode(bytes(range(256)) * 20).decode()
    outputs = [
        {"output_type": "stream", "text": ["42\n"]},
        {"output_type": "display_data", "data": {"image/png": picture, "text/plain": ["<Figure>"]}},
        {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": f"![](data:image/png;base64,{picture})"},
        {"cell_type": "code", "source": ["x = 1\n", "plot(x)"], "outputs": outputs},
    ]
    assert text_of(disk, "a.ipynb", json.dumps({"cells": cells})).splitlines() == [
        *("[Cell 1, markdown]", "![](data:image/png;base64,…)", "[Cell 2, code]", "x = 1", "plot(x)"),
        *("[Output]", "42", "[Output]", "<Figure>", "[image/png, not shown]", "[Output]", "KeyError"),
    ]
    assert json.loads(disk.run("read", path="a.ipynb", encoding="utf-8").text) == {"cells": cells}


def test_a_broken_notebook_is_shown_as_it_is_and_says_so(disk):
    disk.put({"a.ipynb": '{"cells": [],}\n'})
    assert disk.run("read", path="a.ipynb").text == f'{{"cells": [],}}\n\n{documents.NOT_A_NOTEBOOK}'


@pytest.mark.parametrize("name", ["a.pdf", "a.xlsx"])
def test_text_under_a_documents_name_is_read_as_it_is(disk, name):
    disk.put({name: "<<<<<<< HEAD\na,b\n"})
    assert disk.run("read", path=name).text == "<<<<<<< HEAD\na,b\n"


@pytest.mark.parametrize(
    ("name", "make", "told"),
    [
        ("a.pdf", lambda: pdf(""), "scanned"),
        ("a.pdf", lambda: pdf("text", password="word"), "encrypted"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "encrypted"),
        ("a.pdf", lambda: pdf("text")[:60], "damaged"),
        ("a.xlsx", lambda: saved(docx.Document().save), "not a workbook"),
    ],
)
def test_a_document_that_cannot_be_read_says_why(disk, name, make, told):
    with pytest.raises(ToolError, match=told):
        text_of(disk, name, make())


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.pdf", lambda: pdf("text")),
        ("a.docx", lambda: saved(docx.Document().save)),
        ("a.ipynb", lambda: b'{"cells": []}'),
    ],
)
def test_a_document_is_not_overwritten_with_its_text(disk, name, make):
    disk.put({name: (data := make())})
    with pytest.raises(ToolError, match="Nothing was changed"):
        disk.run("write", path=name, content="[Cell 1, code]\nx = 2\n")
    assert disk.get(name) == data


def edit(disk, path, old, new):
    return disk.run("edit", path=path, edits=f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")


def test_an_edit_written_against_a_documents_text_does_not_break_it(disk):
    disk.put(files := {"a.ipynb": b'{"cells": [{"cell_type": "code", "source": ["x = 1"]}]}', "a.pdf": pdf("x = 1")})
    with pytest.raises(ToolError, match="no longer be valid JSON"):
        edit(disk, "a.ipynb", "x = 1", 'x = "one"')
    with pytest.raises(ToolError, match="is a PDF"):
        edit(disk, "a.pdf", "x = 1", "x = 100")
    assert {name: disk.get(name) for name in files} == files
    edit(disk, "a.ipynb", "x = 1", r"x = \"one\"")
    assert 'x = "one"' in disk.run("read", path="a.ipynb").text


def test_a_broken_notebook_can_be_mended_a_step_at_a_time(disk):
    disk.put({"a.ipynb": '{"cells": [one, two]}'})
    edit(disk, "a.ipynb", "one, ", "1, ")
    assert disk.get("a.ipynb") == b'{"cells": [1, two]}'


def test_a_search_says_that_it_did_not_look_in_documents(disk):
    disk.put({"a.pdf": pdf("Page"), "a.docx": saved(docx.Document().save)})
    assert disk.run("search", pattern="Page").text.startswith("No matches.\n[Skipped 2 files in PDF, docx or xlsx")


def test_a_notebook_can_be_written_as_json(disk):
    disk.put({"a.ipynb": "{}"})
    disk.run("write", path="a.ipynb", content='{"cells": []}')
    assert disk.get("a.ipynb") == b'{"cells": []}'


def test_parsing_is_limited_in_memory(disk, monkeypatch):
    monkeypatch.setattr(documents, "MEMORY_BYTES", 100 * 2**20)
    with zipfile.ZipFile(disk.root / "a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", bytes(100 * 2**20))
    with pytest.raises(ToolError, match="too much memory"):
        disk.run("read", path="a.docx")


def test_parsing_ends_when_time_is_up_or_the_step_is_stopped(disk, monkeypatch):
    disk.put({"a.pdf": pdf("text")})
    (stop := threading.Event()).set()
    with pytest.raises(ToolError, match="cancelled"):
        disk.run("read", {"stop": stop}, path="a.pdf")
    monkeypatch.setattr(documents, "PARSING_SECONDS", 0)
    with pytest.raises(ToolError, match="stopped after 0 s"):
        disk.run("read", path="a.pdf")
