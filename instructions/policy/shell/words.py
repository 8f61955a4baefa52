"""Turns the grammar's nodes into the words that a program would be given."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from instructions.policy.shell.script import UNKNOWN, Word

_ESCAPE = re.compile(r"\\(?:\n|(.))")
_QUOTED_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
_BRACES = re.compile(r"\{[^{]*(?:,|\.\.)")


def read_words(nodes: Iterable[Node], source: str) -> tuple[Word, ...]:
    """Nodes that touch are one word, although the grammar sometimes splits them."""
    groups: list[list[Node]] = []
    for node in sorted(nodes, key=lambda node: node.start_byte):
        if groups and not source[groups[-1][-1].end_byte : node.start_byte].replace("\\\n", ""):
            groups[-1].append(node)
        else:
            groups.append([node])
    return tuple(_join(group, source) for group in groups)


def without_escapes(text: str) -> str:
    """What is left for the shell to interpret."""
    return _ESCAPE.sub(lambda found: "_" if found[1] else "", text)


def _join(nodes: list[Node], source: str) -> Word:
    pieces = [piece for node in nodes for piece in _pieces(node, source)]
    bare = "".join(bare for _, bare in pieces)
    return Word(
        "".join(word.text for word, _ in pieces),
        glob="*" in bare or "?" in bare or ("[" in bare and "]" in bare),
        variable=any(word.variable for word, _ in pieces) or "$" in bare or _BRACES.search(bare) is not None,
    )


def _pieces(node: Node, source: str) -> Iterator[tuple[Word, str]]:
    """Each part of a word, with its unquoted characters."""
    text = source[node.start_byte : node.end_byte]
    if node.type in ("concatenation", "command_name"):
        for child in node.children:
            yield from _pieces(child, source)
    elif node.type == "raw_string":
        yield Word(text[1:-1]), ""
    elif node.type == "ansi_c_string" and "\\" not in text:
        yield Word(text[2:-1]), ""
    elif node.type == "string":
        yield from ((word, "") for word in _double_quoted(node, source))
    elif node.type in ("word", "number", "variable_name") or not node.is_named:
        yield Word(_ESCAPE.sub(r"\1", text)), without_escapes(text)
    else:
        yield UNKNOWN, ""


def _double_quoted(node: Node, source: str) -> Iterator[Word]:
    position = node.start_byte + 1
    for child in node.named_children:
        if child.type != "string_content":
            yield _quoted_text(source[position : child.start_byte])
            yield UNKNOWN
            position = child.end_byte
    yield _quoted_text(source[position : node.end_byte - 1])


def _quoted_text(text: str) -> Word:
    missed_expansion = re.search(r"\$[\w{@*]", without_escapes(text))
    return Word(_QUOTED_ESCAPE.sub(r"\1", text), variable=missed_expansion is not None)
