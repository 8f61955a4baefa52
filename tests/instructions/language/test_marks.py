import time

import pytest

from instructions.language import clean_answer
from tests.support.language import block, parse

pytestmark = pytest.mark.pure


CITATION = "\ue200cite\ue202turn0search1\ue202turn0news4\ue201"
MARKS = [
    CITATION,
    "\ue200filecite\ue202turn0file0\ue202L1-L9\ue201",
    '\ue200genui\ue202{"chart": {"title": "a `b`"}}\ue201',
    "\ue203",
    "\ue204\ue206",
    '::chatgpt-content-reference{index="9"}',
    ":contentReference[oaicite:0]{index=0}",
    "【4:0†notes.txt】",
    "【turn0search3】",
    "[cite_start]",
    "[cite_end]",
    "[cite: 3]",
    "[cite: 3, 12-14][cite: 15]",
    "[reference:2]",
    "http://googleusercontent.com/immersive_entry_chip/0",
]
WRITE = "@conductor::files/write::a.py\n"


def written(text):
    [call] = parse(text).calls
    return call.params["content"]


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_leaves_no_trace_in_an_answer(mark):
    assert clean_answer(f"Blue {mark}. {mark} So{mark} it is.\n{mark}\nEnd {mark}") == "Blue. So it is.\nEnd"


@pytest.mark.parametrize(
    ("answer", "clean"),
    [
        ('In \ue200entity\ue202["city","Z\\u00fcrich","Swiss city"]\ue201.', "In Zürich."),
        ('\ue200product_entity\ue202["turn0product1", "The \\"Mini\\""]\ue201', 'The "Mini"'),
        ("\ue200entity\ue202Spinoza\ue201", "Spinoza"),
        ("\ue200url\ue202the docs\ue202https://example.com/a\ue201", "[the docs](https://example.com/a)"),
        ("\ue200url\ue202the docs\ue202turn0search0\ue201", "the docs"),
        ("[A map](http://googleusercontent.com/map_location_reference/1)", "A map"),
        ('<cite index="1-2">It <b>is</b> so [cite: 1]</cite>.', "It <b>is</b> so."),
        ('<x:cite index="1">So</x:cite>', "So"),
        ("Yes. [cite_start]It is \ue203so\ue204.", "Yes. It is so."),
        ('In \ue200entity\ue202["city","Par', "In"),
        ("So citeturn0search1turn0news2 and so \\[cite: 3\\].", "So and so."),
        ("``a`b`` is so [cite: 2] and `c`", "``a`b`` is so and `c`"),
        (
            f"So {CITATION}\n```py\nseq[reference:10], f()[cite:3]\n```",
            "So\n```py\nseq[reference:10], f()[cite:3]\n```",
        ),
        ("Cut \ue200cite\ue202turn0sea", "Cut"),
        (f"```py\nx = 1  # {CITATION}\ny = 2\n```", "```py\nx = 1  #\ny = 2\n```"),
        ("```sh\nls [cite: 2]\n[cite_start]``` [cite: 3]\nDone", "```sh\nls\n```\nDone"),
        ("```sh\r\nls\r\n[cite_start]```\r\n`[cite: 1]`", "```sh\r\nls\r\n```\r\n`[cite: 1]`"),
        ("```py\n  [cite_start]x = 1 [cite: 3]\n```", "```py\n  x = 1\n```"),
        ("So [cite: 1].\n```py\ns.strip('[cite: 3]') # \ue204\n```", "So.\n```py\ns.strip('[cite: 3]') # \ue204\n```"),
    ],
)
def test_an_answer_keeps_its_visible_words(answer, clean):
    assert clean_answer(answer) == clean


@pytest.mark.parametrize(
    "answer",
    [
        "【注意】 a[1], [cite me], <cite>Dune</cite>, \ue22b and https://lh3.googleusercontent.com/a/0",
        "This strips `[cite: 3]` and `\ue200`:\n```py\n# such as [cite: 3]\nICONS = '\ue200 \ue201 \ue202'\n```\n",
    ],
)
def test_an_answer_that_only_looks_marked_is_unchanged(answer):
    assert clean_answer(answer) == answer


@pytest.mark.parametrize("mark", MARKS)
def test_marks_around_a_block_and_on_its_fences_are_passed_over(mark):
    assert written(f"Here {mark}\n{mark} ```baa {mark}\n{WRITE}x = 1\n{mark}``` {mark}\nDone {mark}") == "x = 1\n"


@pytest.mark.parametrize("mark", [*MARKS, '<cite index="0-1">so</cite>'])
def test_a_block_with_a_mark_is_refused_and_the_advice_writes_it_exactly(mark):
    for content in (f"{WRITE}x = 1 {mark}", f"@conductor::exec::ls\n{mark}", f"{WRITE}{mark}``` {mark}"):
        [problem] = parse(block(content, "````")).problems
        assert (problem.code, problem.message[:6]) == ("site_mark", "Line 2")
        assert f"\\u{ord(mark[0]):04x}" in problem.message

    escaped = "".join(c if c.isascii() and c.isalnum() and c != "h" else f"\\u{ord(c):04x}" for c in mark)
    assert written(block(f'@conductor::files/write::{{"path": "a", "content": "{escaped}"}}')) == mark


@pytest.mark.parametrize("spare", ["```", "\nMore.\n```\n", "```sh\nls\n[cite_start]```\n```"])
def test_a_spare_fence_below_a_marked_one_writes_nothing(spare):
    parsed = parse(f"```baa\n{WRITE}x = 1\n[cite_start]``` [cite: 3]\n{spare}")
    assert parsed.calls == ()
    assert {problem.code for problem in parsed.problems} <= {"cut_short", "unclosed_fence"}
    assert parsed.problems


def test_a_marked_fence_may_have_an_attribute_and_a_slice_is_no_mark():
    assert written(f'[cite_start]```baa id="k3"\n{WRITE}seq[reference:10]\n```') == "seq[reference:10]\n"


def test_a_file_that_only_looks_marked_is_written_exactly():
    content = "\ue22b \ue2a9 【注意】 <cite>Dune</cite>\nre.sub(r'\\[cite: \\d+\\]|\\[cite_start\\]|\\ue200', '', s)\n"
    assert written(f"So [cite: 1]\n```baa\n{WRITE}{content}```") == content


@pytest.mark.parametrize(
    "piece",
    [
        "[",
        "\ue200a\ue202",
        "\n\ue200a\ue202",
        "【†",
        "[cite: 1",
        "[cite: 1] ",
        '<cite index="1">',
        "\ue203",
        " ",
        "```\n",
        "``a",
        "\ue200a\ue202[",
        "citeturn1",
    ],
)
def test_the_time_grows_with_the_length_and_no_faster(piece):
    def seconds(count):
        text = f"[cite: 1]{piece * count}x\n{block(WRITE + piece * count)}"
        started = time.process_time()
        clean_answer(text), parse(text)
        return time.process_time() - started

    assert seconds(80_000) < 24 * seconds(10_000) + 0.05
