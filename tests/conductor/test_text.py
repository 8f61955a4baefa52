import subprocess
import sys

import pytest

from conductor.text.encodings import NotText, decode_text, detect_encoding

pytestmark = pytest.mark.pure


SAMPLES = [
    *[("naïve 你好 😀\r\nnext\n", codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32")],
    *[("name = 'é'\n", codec) for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")],
    ("你好，世界。\n这是第二行。\n", "utf-16-le"),
    ("café\n", "cp1252"),
    ("Größe: 5 €\n", "cp1252"),
    ("“Olá”, disse João — não há ação.\n", "cp1252"),
    ("¿Qué año? ¡Sí! 20°C ±2 © 2020\n", "cp1252"),
    ("# 中文注释\nx = 1\n", "gbk"),
    ("你好\n", "gbk"),
    ("名称,数量\n苹果,3\n", "gbk"),
    ("第一行：这是一个测试文件，用来检查编码。\n", "gbk"),
    ("// こんにちは、世界\nint x;\n", "shift_jis"),
    ("日本語のテキストです。\n", "shift_jis"),
    ("日本語のテキストです。\n", "euc_jp"),
    ("안녕하세요, 세계입니다.\n", "euc_kr"),
    ("這是一個測試檔案，用來檢查編碼。\n", "big5"),
    ("Привет, мир! Это проверка кодировки файла.\n", "cp1251"),
    ("привет мир, это проверка\n", "cp1251"),
    ("Zażółć gęślą jaźń. To jest przykładowy tekst po polsku, który ma wiele znaków.\n", "cp1250"),
    ("a log whose writer left\0 one stray byte in its only line\n", "utf-8"),
    ("\x1b[31mred\x1b[0m\n", "utf-8"),
    ("上海上午不下雨", "utf-16"),
    ("", "utf-8"),
]


@pytest.mark.parametrize(("text", "codec"), SAMPLES, ids=[codec for _, codec in SAMPLES])
def test_text_is_read_in_its_own_encoding_and_saved_back_unchanged(text, codec):
    data = text.encode(codec)
    assert decode_text(data) == text
    assert detect_encoding(data).encode(text) == data


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "binary"),
        (bytes(4096), "binary"),
        (bytes(range(1, 256)), "binary"),
        ("hello".encode("utf-16")[:-1], "UTF-16"),
        ("é ü\nñ ".encode() + b"\xff", "0xff on line 2"),
    ],
)
def test_what_is_not_text_is_refused_with_the_reason(data, reason):
    with pytest.raises(NotText, match=reason):
        decode_text(data)


@pytest.mark.parametrize(
    ("text", "codec"), [("x = 1\n" * 5000 + "# déjà vu\n", "cp1252"), ("čeština, děkuji\n", "cp1250")], ids=["fr", "cs"]
)
def test_a_few_accents_give_only_a_guess_which_keeps_the_bytes(text, codec):
    encoding = detect_encoding(data := text.encode(codec))
    assert encoding.guessed
    assert encoding.encode(encoding.decode(data)) == data


def test_the_head_of_a_file_may_end_inside_a_character():
    assert detect_encoding("a你".encode()[:-1], whole=False).codec == "utf-8"


@pytest.mark.impure
def test_utf8_is_read_without_loading_the_detector():
    code = "import sys, conductor.text.encodings as t; t.decode_text(b'a'); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
