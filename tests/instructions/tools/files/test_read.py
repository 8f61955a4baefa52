import base64
import json
import os
import random

import pytest

from instructions.tools.base import ToolError
from instructions.tools.files.read import PAGES_AHEAD
from tests.support.files import TOKEN

pytestmark = pytest.mark.pure


def pages(disk, size=1000, **params):
    """Follow each page's call for the next, and yield the text of each."""
    while True:
        page = disk.run("read", {"page_characters": size // PAGES_AHEAD}, **params).text
        assert len(page) <= size
        text, _, footer = page.rpartition("\n[Line")
        _, more, call = footer.partition("@conductor::files/read::")
        yield text[:-1] if "goes on" in footer else text
        if not more:
            return
        params = json.loads(call)


@pytest.mark.parametrize("text", ["a\nb\n", "no final newline", "a\r\nb\r\n", "", "\n", "form\ffeed\u2028x\n"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig"])
def test_a_small_file_is_exactly_its_text(disk, text, codec):
    disk.put({"我的 file": text.encode(codec)})
    assert disk.run("read", path="我的 file").text == text


@pytest.mark.parametrize(("codec", "name"), [("gbk", "GBK"), ("utf-16", "UTF-16")])
def test_another_encoding_is_named(disk, codec, name):
    disk.put({"f": "# 中文注释\n".encode(codec)})
    assert disk.run("read", path="f").text.startswith(f"# 中文注释\n\n[Decoded from {name}")


def test_a_few_comments_show_the_encoding_of_a_long_source_file(disk):
    disk.put({"f": ("# 读取配置文件\n" + "value = load(the_settings)\n" * 200).encode("gbk")})
    assert disk.run("read", path="f").text.startswith("# 读取配置文件\n")


def test_a_guess_is_called_one_and_a_named_encoding_holds_for_every_page(disk):
    disk.put({"short": "crème\n".encode("cp1252"), "long": "Größe\n".encode("cp850") * 500})
    assert "which is a guess" in disk.run("read", path="short").text
    page = disk.run("read", {"page_characters": 1000 // PAGES_AHEAD}, path="long", encoding="cp850").text
    following = json.loads(page.partition("@conductor::files/read::")[2])
    assert disk.run("read", **following).text.startswith("Größe\n")


@pytest.mark.parametrize(("saved", "named"), [("utf-8", "utf-16"), ("utf-16", "cp1252"), ("utf-16-le", "utf-16-be")])
def test_a_wrong_encoding_does_not_get_a_secret_past_masking(disk, saved, named):
    disk.put({"f": f"see {TOKEN}\n".encode(saved)})
    assert disk.run("read", path="f", encoding=saved).text.startswith("see [masked:")
    with pytest.raises(ToolError, match=f"not in {named}"):
        disk.run("read", path="f", encoding=named)


def test_a_stray_byte_is_spelled_out(disk):
    disk.put({"f": "é ü ".encode() + b"\xff\n"})
    assert disk.run("read", path="f").text.startswith("é ü \\xff\n")


@pytest.mark.parametrize(
    "text",
    ["".join(f"line {n} 😀\n" for n in range(900)), "a\n" + "word " * 2000 + "\nb\n"],
    ids=["lines", "long line"],
)
def test_pages_add_up_to_the_file(disk, text):
    disk.put({"f": text})
    assert "".join(pages(disk, path="f")) == text


def test_a_range_may_be_longer_than_a_page_and_far_into_a_file(disk):
    lines = [f"line {n}\n" for n in range(1, 300_001)]
    disk.put({"f": "".join(lines)})
    text = disk.run("read", path="f", start_line=200_000, end_line=250_000).text
    assert text == "".join(lines[199_999:250_000]) + "\n[Lines 200000-250000 of 300000.]"


@pytest.mark.parametrize(("content", "line"), [("a\nb\n", 3), ("a\nb", 3), ("a\nb\n", 10**30)])
def test_a_line_past_the_end_gets_the_length(disk, content, line):
    disk.put({"f": content})
    with pytest.raises(ToolError, match="only 2 lines"):
        disk.run("read", path="f", start_line=line)


def test_no_range_shows_the_inside_of_a_private_key(disk):
    body = base64.encodebytes(random.Random(1).randbytes(1200)).decode()
    kind = "PRIVATE KEY-----\n"
    disk.put({"f": f"-----BEGIN {kind}{body}-----END {kind}"})
    for number, line in enumerate(body.split(), 2):
        assert line not in disk.run("read", path="f", start_line=number, end_line=number).text


def test_no_column_shows_part_of_a_token(disk):
    disk.put({"f": f"see {TOKEN} " + "and more " * 9})
    for column in range(1, 45):
        assert TOKEN[-6:] not in disk.run("read", path="f", start_column=column).text


@pytest.mark.parametrize(
    ("make", "answer"),
    [
        (os.mkfifo, "FIFO"),
        (os.mkdir, "files/list"),
        (lambda path: None, "does not exist"),
        (lambda path: path.write_bytes(b"\x7fELF\0\0\1"), "files/attach"),
        (lambda path: (path.touch(), os.truncate(path, 2**31)), "2.0 GiB"),
    ],
)
def test_what_is_not_a_text_file_gets_a_useful_answer(disk, make, answer):
    make(disk.root / "f")
    with pytest.raises(ToolError, match=answer):
        disk.run("read", path="f")


def test_a_huge_text_file_gives_its_first_page(disk):
    disk.put({"f": "a log line\n" * 100_000})
    os.truncate(disk.root / "f", 2**31)
    assert "of a 2.0 GiB file. For the next page" in disk.run("read", path="f").text


@pytest.mark.parametrize(
    ("name", "data", "media_type"),
    [
        ("shot", b"\x89PNG\r\n\x1a\n\0", "image/png"),
        ("a.PDF", b"%PDF-1.4\n", "application/pdf"),
        ("a.webp", b"RIFF\0\0\0\0WEBP", "image/webp"),
        ("a.ts", b"let a\n", "text/plain"),
        ("core", b"\0\1\2", "application/octet-stream"),
    ],
)
def test_an_attachment_has_its_bytes_and_a_media_type(disk, name, data, media_type):
    disk.put({name: data})
    (attachment,) = disk.run("attach", path=name).attachments
    assert (attachment.name, attachment.data, attachment.media_type) == (name, data, media_type)


def test_an_attachment_is_masked_in_any_encoding_and_bounded(disk):
    disk.put({"f": f"see {TOKEN}".encode("utf-16")})
    assert disk.run("attach", path="f").attachments[0].data.startswith(b"see [masked:")
    os.truncate(disk.root / "f", 16 * 2**20 + 1)
    with pytest.raises(ToolError, match="at most 16 MiB"):
        disk.run("attach", path="f")
