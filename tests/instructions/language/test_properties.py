import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from instructions.language import Call, Parsed, fence, instruction_key, instruction_key_source, message_key
from instructions.language.markdown import Fence, scan
from tests.support.language import block, parse

pytestmark = pytest.mark.pure


seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def joined(pieces, size=30):
    return st.lists(pieces, max_size=size).map("".join)


SYNTAX = st.sampled_from(
    [
        *"\n\n\n\t {}[],:'\"“”\\`>-@\r\x00\ud800",
        *["```", "````", "~~~", "baa", "```baa\n", "\n```\n", "@conductor::", "exec::", "files/write::a\n", "<<E"],
        *["@mcp.any::t::", '{"a":', "\\u0000", "NaN", "1. ", "    "],
    ]
)
NOISE = joined(SYNTAX | st.text(max_size=2))
STORABLE = st.characters(exclude_categories=["Cs"], exclude_characters="\x00")
CONTENT = joined(
    st.sampled_from(["\n", "\n", " ", "\t", "```", "````sh", "~~~", "> ", "- ", '{"a": 1}', "\rx", "```baa"])
    | st.text(STORABLE, max_size=3)
).map(lambda text: text.replace("\r", "\r.") + "\n")
VALUES = st.recursive(
    st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False) | st.text(STORABLE),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(STORABLE), inner, max_size=3),
    max_leaves=6,
)


def write(content):
    return fence("@conductor::files/write::a\n" + content, "baa")


@seeded
@given(NOISE, st.sampled_from(["", "@conductor::exec::", '@mcp.any::t::{"a":', "@conductor::files/write::"]), NOISE)
def test_any_text_gives_a_result_that_can_be_stored(prose, header, rest):
    for text in (prose, block(header + rest) + prose):
        parsed = parse(text)
        assert not (parsed.calls and parsed.problems)
        stored = json.dumps(
            [vars(each) for each in parsed.calls + parsed.problems], ensure_ascii=False, allow_nan=False
        )
        assert b"\\u0000" not in stored.encode().replace(b"\\\\", b"")


@seeded
@given(
    CONTENT, st.sampled_from([("", ""), ("  ", "  "), ("- ", "  "), ("10. - ", " " * 6), ("-\t", "\t")]), st.booleans()
)
def test_content_in_a_long_enough_fence_is_kept_exactly(content, prefixes, crlf):
    first, others = prefixes
    text = first + write(content).replace("\n", ("\r\n" if crlf else "\n") + others)
    assert [call.params for call in parse(text).calls] == [{"path": "a", "content": content}]


@seeded
@given(VALUES, st.booleans(), st.sampled_from(["}", ",}"]))
def test_json_values_are_kept_exactly(value, ascii_only, ending):
    written = json.dumps(value, ensure_ascii=ascii_only, indent=1)
    assert parse(block(f'@mcp.any::t::{{"a": {written}{ending}')).calls[0].params == {"a": value}


@settings(seeded, max_examples=40)
@given(st.lists(CONTENT.map(write) | st.just(block("@conductor::exec::rm -r a/b\nls")), min_size=1, max_size=3))
def test_a_truncated_message_gives_only_calls_that_the_whole_one_gives(blocks):
    text = "\nThen:\n".join(blocks)
    whole = parse(text).calls
    assert len(whole) == len(blocks)
    for length in range(len(text)):
        calls = parse(text[:length]).calls
        assert calls == whole[: len(calls)]


@seeded
@given(NOISE, CONTENT)
def test_a_quoted_or_fenced_message_is_ordinary(prose, content):
    text = f"{write(content)}\n{prose}"
    assert parse("> " + text.replace("\n", "\n> ")) == Parsed((), ())
    assert parse(fence(text, "markdown")) == Parsed((), ())


MARKDOWN_LINES = st.tuples(
    joined(st.sampled_from([" ", "  ", "   ", "- ", "-", "1. ", "2) ", "* ", "> "]), size=2),
    st.sampled_from(["", "", "a", "```", "```", "````", "```baa", "~~~", "~~~ `", "``` `", "# a", "---", "=", "* * *"]),
).map(lambda parts: "".join(parts) + "\n")


@settings(seeded, max_examples=600)
@given(joined(MARKDOWN_LINES, size=12))
def test_fences_are_those_that_a_commonmark_parser_finds(text):
    tokens = MarkdownIt("commonmark", {"html": False}).parse(text)
    found = [(text.count("\n", 0, each.start), each.marker) for each in scan(text) if isinstance(each, Fence)]
    assert found == [(token.map[0], token.markup) for token in tokens if token.type == "fence"]


def test_a_fence_label_cannot_break_the_fence():
    assert fence("a", "x`\ny") == "```x y\na\n```"


@seeded
@given(st.text("abé😀"), st.text("abé😀"), st.integers(0, 63))
def test_an_instruction_key_is_the_hash_of_its_canonical_json(conversation, path, index):
    source = (
        f'{{"assistant_message_id":"m","block_index":{index},"conversation_id":"{conversation}",'
        f'"params":{{"content":"\\n","path":"{path}"}},"platform":"chatgpt","target":"conductor","tool":"files/write"}}'
    )
    call = Call(index, "conductor", "files/write", {"path": path, "content": "\n"})
    assert instruction_key_source("chatgpt", conversation, "m", call) == source
    assert instruction_key("chatgpt", conversation, "m", call) == hashlib.sha256(source.encode()).hexdigest()


def test_a_message_key_depends_on_each_value_and_where_it_ends():
    messages = [("p", "c", "m", "t"), ("q", "c", "m", "t"), ("p", "", "m", "t"), ("p", "c", "n", "t")]
    messages += [("p", "c", "m", "\ud800"), ("p", "c", "m", "\ud801"), ("p", "c", "mt", "")]
    assert len({message_key(*message) for message in messages * 2}) == len(messages)
