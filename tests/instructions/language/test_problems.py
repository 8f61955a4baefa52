import pytest

from instructions.language import Parsed
from tests.support.language import block, parse

pytestmark = pytest.mark.pure


STATUS = block("@conductor::status")
BARE = "text\n```\nmore\n```\n"


def ours(content):
    return block("@conductor::" + content)


def value(written):
    return block(f'@mcp.any::t::{{"a": {written}}}')


FAULTS = [
    ("unknown_target", block("@nobody::status"), "no target nobody"),
    ("target_offline", block("@asleep::status"), "offline"),
    ("unknown_tool", ours("files/shred::a"), "no tool files/shred"),
    ("unknown_tool", ours("exec ls -la"), "Put :: between"),
    ("unknown_parameter", ours('exec::{"cmd": "ls"}'), "Did you mean «command»?"),
    ("unknown_parameter", ours('exec::{"command": "ls", "timeout": 1}'), "Did you mean «timeout_seconds»?"),
    ("unknown_parameter", ours('status::{"```baa @conductor::status' + "x" * 9000 + '": 1}'), "takes: nothing"),
    ("unknown_parameter", ours('files/read::{"paht": "a"}'), "Did you mean «path»?"),
    ("missing_parameter", ours("exec\n \n"), "@conductor::exec::ls"),
    ("missing_parameter", ours("files/write::a"), "«content» is missing"),
    ("repeated_parameter", ours('files/write::{"path": "a", "content": "x"}\ny'), "«content» is given twice"),
    ("bad_value", ours('files/read::{"path": 1}'), "path must be a string"),
    ("unexpected_text", ours("status::now"), "no parameters"),
    ("unexpected_text", block("@mcp.any::t\nwords"), "one JSON object"),
    ("unexpected_body", ours("files/read::a\nb"), "«b»"),
    ("no_header", block("ls -la"), "«ls -la»"),
    ("no_header", block("conductor::status"), "@target::tool"),
    ("no_header", block("@conductor:status"), "@target::tool"),
    ("no_header", ours(""), "@target::tool"),
    ("no_header", ours("exec " + "x" * 9000), "lacks ::"),
    ("empty_block", block(" \n"), "empty"),
    ("empty_block", "```baa @conductor::status\n```", "line after the fence"),
    ("json_cut_off", ours('exec::{"command": "rm -rf bu'), "closing brace"),
    ("json_cut_off", ours("exec::{'command': 'rm -rf bu"), "closing brace"),
    ("json_cut_off", ours('exec::{"command": "ls",'), "closing brace"),
    ("bad_json", value('"say "hi""'), '\\"'),
    ("bad_json", value("'it's'"), "double quotes"),
    ("bad_json", value("“say “hi””"), "double quotes"),
    ("bad_json", value("[,]"), "not valid"),
    ("bad_json", value("[1,,]"), "not valid"),
    ("bad_json", value("True"), "«True}"),
    ("bad_json", ours('exec::{"command": "ls"} -la'), "«-la» follows"),
    ("repeated_key", value("{'b': 1, \"b\": 1}"), "«b»"),
    *(("bad_escape", value(text), "backslash") for text in ['"\\*"', "'\\d'", "'\\''", '"C:\\users"', '"\\\n"']),
    *(("bad_number", value(n), "64 bits") for n in ["NaN", "[-Infinity]", "1e999", 2**63, -(2**63) - 1, "9" * 5000]),
    ("bad_character", ours("exec::a\x00"), "NUL"),
    ("bad_character", ours("files/write::a\n\udc00"), "U+DC00"),
    ("bad_character", value('["\\u0000"]'), "NUL"),
    ("bad_character", value('{"\\ud800": 1}'), "U+D800"),
    ("bad_path", ours("files/write\na\nx"), "newline"),
    ("bad_path", ours("files/read::{path: a}"), "brace"),
    ("bad_path", ours("files/read::~/a"), "relative"),
    *(("bad_path", ours(f"files/read::{path}"), "bare") for path in ['"a"', "'a'", "`a`", "“a”"]),
    ("bad_indentation", "  ```baa\n  @conductor::exec\n ls\n  ```", "« ls»"),
    ("bad_indentation", "  ```baa\n  @conductor::exec\n\tls\n  ```", "left margin"),
    ("bad_indentation", "- ```baa\n  @conductor::exec\nls\n  ```", "list item"),
    ("second_header", ours("files/write::a\n@conductor::status"), "JSON"),
    ("second_header", ours('exec::{"command": "ls"}\n＠Conductor ：： status'), "block of its own"),
    ("second_header", block("@my-node::exec::ls\n@my-node::status"), "«@my-node::status»"),
    ("second_header", block("  @conductor::exec::ls\n  @conductor::status"), "second header"),
    ("near_miss", "Look: " + STATUS, "line of their own"),
    ("near_miss", "A stray ` then " + STATUS, "line of their own"),
    ("near_miss", "```baa @conductor::status```", "line of their own"),
    ("near_miss", "```baa@conductor::status\n```", "line of their own"),
    ("near_miss", "\n    ~~~BAA\n    @conductor::status\n    ~~~", "not indented"),
    ("unclosed_fence", "```baa", "closing fence"),
    ("unclosed_fence", "````baa\n@conductor::status\n```", "closing fence"),
    ("unclosed_fence", "```baa\n@conductor::exec::ls```", "line of its own"),
    ("cut_short", ours("files/write::a\n```sh\nmake") + "```", "4 or more backticks"),
    ("cut_short", ours("files/write::a\n- ```sh\n  make"), "4 or more backticks"),
    ("cut_short", block("@conductor::exec\n~~~~sh", "~~~~"), "5 or more tildes"),
    ("cut_short", ours("files/write::a\nx") + BARE, "longer fence"),
    ("cut_short", ours("files/write::a\nx") + "~~~\ny\n~~~\n" + BARE, "longer fence"),
    ("cut_short", ours("exec::cat >a <<'EOF'") + BARE, "longer fence"),
    ("cut_short", ours("exec\ncat <<A <<B\nA") + BARE, "longer fence"),
    ("cut_short", ours("exec\ncat <<EOF\n\tEOF\nnot EOF") + BARE, "longer fence"),
    ("cut_short", ours('exec\ngit commit -m "$(cat <<EOF\nSay "hi"') + BARE, "longer fence"),
]


@pytest.mark.parametrize(("code", "text", "advice"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_faulty_block_stops_the_message_and_is_explained(code, text, advice):
    parsed = parse(STATUS + text)
    assert parsed.calls == ()
    [problem] = parsed.problems
    assert (problem.block_index, problem.code) == (1, code)
    assert advice in problem.message
    assert len(problem.message) < 600
    assert "```" not in problem.message
    assert parse(problem.message) == Parsed((), ())


@pytest.mark.parametrize("other", ["```python\nx", "- ```\nx", "> ```\n\nx"])
def test_any_unclosed_fence_stops_a_message_with_blocks(other):
    parsed = parse(STATUS + other)
    assert parsed.calls == ()
    assert [(problem.block_index, problem.code) for problem in parsed.problems] == [(None, "unclosed_fence")]


def test_every_faulty_block_is_reported_at_once():
    problems = parse("```baa @conductor::status```\n" + STATUS + block("ls")).problems
    assert [(problem.block_index, problem.code) for problem in problems] == [(0, "near_miss"), (2, "no_header")]
