import pytest

from instructions.language import Parsed
from tests.support.language import block, parse
from tests.support.worst_markdown import SHAPES, SIZE

pytestmark = pytest.mark.pure


STATUS = block("@conductor::status")


def value(written):
    return block(f'@mcp.any::t::{{"a": {written}}}')


def in_lists(depth):
    return "- " * depth + STATUS.replace("\n", "\n" + "  " * depth)


@pytest.mark.parametrize(
    ("code", "limit", "build"),
    [
        ("too_many_blocks", 64, lambda n: STATUS * n),
        ("too_many_lines", 10_000, lambda n: "a\n" * n + STATUS),
        ("too_many_lines", 10_000, lambda n: STATUS + "\n" * n),
        ("too_many_lines", 10_000, lambda n: "~~~\na\nb\n~~~\n" * n + STATUS),
        ("too_deep", 8, in_lists),
        ("too_deep", 8, lambda n: ">" * n + " a\n\n" + STATUS),
        ("json_too_deep", 64, lambda n: value("[" * (n - 1) + "]" * (n - 1))),
        ("json_too_deep", 64, lambda n: value("{'a':" * (n - 1) + "1" + "}" * (n - 1))),
        ("json_too_large", 256_000, lambda n: value("[" + "[]," * (n - 2) + '"[{"]')),
        ("json_too_large", 128_000, lambda n: STATUS + value("['[{'" + ",{}" * (n - 2) + "]")),
    ],
)
def test_a_limit_admits_its_value_and_names_itself_past_it(code, limit, build):
    assert parse(build(limit)).calls
    [problem] = parse(build(limit + 1)).problems
    assert problem.code == code
    assert f"{limit:,}" in problem.message


@pytest.mark.parametrize("excess", ["a\n" * 10_001, ">" * 9 + "\n"], ids=["lines", "nesting"])
class TestPastALimit:
    @pytest.mark.parametrize(
        "rest",
        ["", "```baa is a marker`", "> ```baa\n> @conductor::status\n> ```", f"````md\n{STATUS}````", f"~~~\n{STATUS}"],
    )
    def test_a_message_with_no_block_is_still_ordinary(self, excess, rest):
        assert parse(excess + rest) == Parsed((), ())

    @pytest.mark.parametrize("rest", [in_lists(2), "```\nx\n```\n" + STATUS, "Look: " + STATUS, "```baa@a::b\n```"])
    def test_a_later_block_or_near_miss_is_refused(self, excess, rest):
        assert [problem.code for problem in parse(excess + rest).problems] in (["too_many_lines"], ["too_deep"])


def test_a_file_that_fills_the_message_is_written_whole():
    content = "\tline é\n\n" * (SIZE // 13)
    text = "- " + block(f"@conductor::files/write::a\n{content}end").replace("\n", "\n  ").replace("\n  \n", "\n\n")
    assert parse(text).calls[0].params["content"] == content + "end\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", SHAPES)
def test_the_worst_shapes_are_parsed_or_briefly_refused(name):
    text = SHAPES[name]()
    assert 0.95 * SIZE < len(text.encode()) <= SIZE
    parsed = parse(text)
    assert all(len(problem.message) < 1000 for problem in parsed.problems)
    if name.startswith("write: "):
        assert len(parsed.calls[0].params["content"]) > SIZE // 3
