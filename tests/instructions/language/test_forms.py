import json
from pathlib import Path

import pytest

from instructions.language import Call, Parsed
from tests.support.language import block, parse

pytestmark = pytest.mark.pure


CASES = json.loads(Path(__file__).with_name("messages.json").read_text(encoding="utf-8"))
STATUS = block("@conductor::status")
WRITE = block("@conductor::files/write::a\nx")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_example_message(case):
    parsed = parse(case["raw_text"])
    if case["expect"] == "refused":
        assert parsed.problems
        assert not parsed.calls
    else:
        assert parsed == Parsed(tuple(Call(index, **call) for index, call in enumerate(case["expect"])), ())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + STATUS,
        "~~~BAA\n@conductor::status\n~~~~~ \t",
        "``` baa more words\n\n \n@conductor::status::\n\n```",
        "- ```baa\n  @conductor::status\n  ```",
        "1. a\n   - b\n\n     ```baa\n     @conductor::status\n     ```",
        "-\t```baa\n\t@conductor::status\n\t```",
        "> quoted\n" + STATUS,
        "\x00\ud800 in prose\n" + STATUS,
        block("\u200b ＠ Conductor\u00a0：：\u2060STA\u200dTUS :: "),
        block("@conductor::status::{ }"),
    ],
)
def test_ways_to_write_one_block(text):
    assert parse(text) == Parsed((Call(0, "conductor", "status", {}),), ())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "```python\nnever closed",
        "```baaa\n@conductor::status\n```",
        "> ```baa\n> @conductor::status",
        "> look: ```baa @conductor::status```",
        "- > ```baa\n  > @conductor::status\n  > ```",
        "Open with ```baa and close it again.",
        "Write `` ```baa @conductor::status ``` `` to ask.",
        "A ` ```baa ` fence starts with @conductor::status.",
        "~~~\nsee ```baa\n@conductor::status\n~~~",
    ],
)
def test_ordinary_message_has_neither_calls_nor_problems(text):
    assert parse(text) == Parsed((), ())


@pytest.mark.parametrize(
    ("content", "params"),
    [
        ("exec::  echo a\u200b：b  ", {"command": "echo a\u200b：b"}),
        ("exec::\n  ls  \n\n", {"command": "  ls  "}),
        ("exec::ls\n \n", {"command": "ls"}),
        ("exec::{\nls\n}", {"command": "{\nls\n}"}),
        ("exec::cat <<E\n{}\nE", {"command": "cat <<E\n{}\nE"}),
        ('exec::{"command": "cd a"}\nls', {"command": "cd a\nls"}),
        ('exec\n\n  {"cwd": "a"}\nls', {"cwd": "a", "command": "ls"}),
        ("exec\n@echo::off\n  @conductor::status", {"command": "@echo::off\n  @conductor::status"}),
        ("files/read\nmy file.txt\n", {"path": "my file.txt"}),
        ("files/read::'tis.txt", {"path": "'tis.txt"}),
        ('files/read::{"path": "~/{a}\\n"}', {"path": "~/{a}\n"}),
        ("files/write::a\n", {"path": "a", "content": "\n"}),
        ("files/write::a\n\ta\rb\u2028\x0c \\n", {"path": "a", "content": "\ta\rb\u2028\x0c \\n\n"}),
        ("files/write::a\n~~~sh\n    ```sh\n    ```", {"path": "a", "content": "~~~sh\n    ```sh\n    ```\n"}),
        ("files/write::{'path':\n'a',}\nit's “x”,]", {"path": "a", "content": "it's “x”,]\n"}),
        ('files/write::{"path": "a", "content": ""}\n\n', {"path": "a", "content": ""}),
        ('files/write::{"path": "a", "content": "\\n@conductor::x"}', {"path": "a", "content": "\n@conductor::x"}),
    ],
)
def test_params_are_what_was_written(content, params):
    assert [call.params for call in parse(block("@conductor::" + content)).calls] == [params]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("[1, [2,], {'b': null,},\n]", [1, [2], {"b": None}]),
        ('"one  \n\ttwo"', "one  \n\ttwo"),
        ("""'say "hi" \\"x\\" \\\\"'""", 'say "hi" "x" \\"'),
        ('“it\'s "x"”', 'it\'s "x"'),
        ("‘a’", "a"),
        ('"it\'s “so”,] ,}",', "it's “so”,] ,}"),
        ('"\\ud83d\\ude00 \\\\u0000"', "😀 \\u0000"),
        ("[9223372036854775807, -9223372036854775808, 1e308]", [2**63 - 1, -(2**63), 1e308]),
    ],
)
def test_json_repair_changes_no_value(written, value):
    assert [call.params for call in parse(block(f'@mcp.any::t::{{"a": {written}}}')).calls] == [{"a": value}]


def test_only_an_mcp_tool_keeps_its_case():
    calls = parse(block("@MCP.Any::getFile") + block("@My-Node::Status")).calls
    assert calls == (Call(0, "mcp.any", "getFile", {}), Call(1, "my-node", "status", {}))


@pytest.mark.parametrize(
    "text",
    [
        WRITE + "```text\nx\n```\n```\nx\n```",
        WRITE + "~~~\nx\n~~~",
        block("@conductor::files/write::a\nx", "````") + "```\nx\n```",
        block('@conductor::files/write::{"path": "a", "content": "x"}') + "```\nx\n```",
        *(
            block(f"@conductor::exec\n{command}") + "```\noutput\n```"
            for command in [
                "cat <<'E O F' >a\n<<x\nE O F",
                "cat <<-A <<B\n\tA\nB\nls",
                "cat <<<word",
                "echo $((1 << 2)) '<<a' \"<<b\" \\<<c # <<d",
            ]
        ),
    ],
)
def test_a_later_fence_is_harmless_when_the_block_is_plainly_whole(text):
    assert len(parse(text).calls) == 1
