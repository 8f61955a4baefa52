"""Notices where the grammar's tree is not what bash would do.

The grammar is made for editors. It accepts, with no error, text in which bash sees further commands.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from instructions.policy.shell.words import without_escapes

_SUBSTITUTION = re.compile(r"`|\$[(\[]")
_HIDDEN = re.compile(r"`([^`]+)`|\$\(([^()]+)\)")
_WORD_BREAK = re.compile(r"""[ \t\n;&|<>()'"]""")
_ANSI_STRING = re.compile(r"\$'(?>[^'\\]|\\.)*+'", re.DOTALL)
_DELIMITER = re.compile(r"""\\?([\w.-]+)|'([\w .-]+)'|"([\w .-]+)\"""")
# Bash runs a substitution in an array subscript even when it was quoted, once the text is used as a number or a name.
_SUBSCRIPT = re.compile(r"\w\[(?:\$\(|`)")
_ON_ONE_LINE = frozenset(
    {"command", "declaration_command", "unset_command", "file_redirect", "herestring_redirect", "redirected_statement"}
    | {"variable_assignments", "negated_command"}
)
_UNBROKEN = frozenset({"concatenation", "simple_expansion", "variable_assignment"})


def is_faithful(node: Node, source: str) -> bool:
    """Whether bash reads this node, apart from its children, as the grammar does."""
    kind = node.type
    if kind in ("string", "string_content", "heredoc_body", "heredoc_content", "regex", "extglob_pattern"):
        return _is_inert(node, source)
    if kind == "heredoc_redirect" and not _ends_where_bash_ends_it(node, source):
        return False
    if not node.child_count:
        return _is_faithful_token(node, source)
    text = source[node.start_byte : node.end_byte]
    if kind == "command_substitution" and text.endswith("`") and re.search(r"[`\\#]", text.strip()[1:-1]):
        return False
    if kind == "expansion" and re.search(r"""@P|['\\]""", text):
        return False
    if kind == "test_command" and not text.startswith("[[") and re.search(r"[|&;<>\n]", text):
        return False
    return all(_is_blank(gap, kind) for gap in _own_text(node, source))


def hidden_commands(node: Node, source: str) -> Iterator[str]:
    """The substitutions in a node that the grammar passed over."""
    if node.type == "command_substitution" and source[node.start_byte] == "`":
        yield re.sub(r"\\([`$\\])", r"\1", source[node.start_byte + 1 : node.end_byte - 1])
    for text in _own_text(node, source):
        yield from (found[1] or found[2] for found in _HIDDEN.finditer(text))


def is_quoted_document(redirect: Node, source: str) -> bool:
    return any(
        child.type == "heredoc_start" and source[child.start_byte] in "'\"\\" for child in redirect.named_children
    )


def _own_text(node: Node, source: str) -> Iterator[str]:
    position = 0 if node.type == "program" else node.start_byte
    for child in node.children:
        yield source[position : child.start_byte]
        position = child.end_byte
    yield source[position : len(source) if node.type == "program" else node.end_byte]


def _is_inert(node: Node, source: str) -> bool:
    """Quoted text holds no substitution; a pattern holds no operator that could end its command either."""
    own = without_escapes("".join(_own_text(node, source)))
    if node.type in ("regex", "extglob_pattern"):
        # The grammar sees a pattern after `==` or `=~` in any command. Bash does only inside `[[ ]]`.
        is_argument = node.parent is not None and node.parent.type == "command"
        if re.search(r"""[;&\n'"]|[<>]\(| \|""", own) or (is_argument and _WORD_BREAK.search(own)):
            return False
    return not _SUBSTITUTION.search(own)


def _is_blank(gap: str, kind: str) -> bool:
    if not gap:
        return True
    joined = gap.replace("\\\n", "")
    return bool(joined) and kind not in _UNBROKEN and not joined.strip(" \t" if kind in _ON_ONE_LINE else " \t\n")


def _is_faithful_token(node: Node, source: str) -> bool:
    text = source[node.start_byte : node.end_byte]
    match node.type:
        case "word":
            bare = without_escapes(text)
            if " " in bare and _is_in_expansion(node):
                bare = bare.replace(" ", "")
            return not _SUBSTITUTION.search(bare) and not _WORD_BREAK.search(bare)
        case "raw_string":
            return not _SUBSCRIPT.search(text) and source[node.start_byte - 1 : node.start_byte] != "$"
        case "ansi_c_string":
            return _ANSI_STRING.fullmatch(text) is not None and "\\'" not in text and not _SUBSCRIPT.search(text)
        case "comment":
            return node.start_byte == 0 or source[node.start_byte - 1] in " \t\n;"
        case "``":
            return False
        case _:
            return True


def _is_in_expansion(node: Node) -> bool:
    parent = node.parent
    return parent is not None and (
        parent.type == "expansion" or (parent.type == "concatenation" and _is_in_expansion(parent))
    )


def _ends_where_bash_ends_it(redirect: Node, source: str) -> bool:
    parts = {child.type: child for child in redirect.children}
    start, body, end = (parts.get(f"heredoc_{name}") for name in ("start", "body", "end"))
    if not (start and body and end):
        return False
    delimiter = _DELIMITER.fullmatch(source[start.start_byte : start.end_byte])
    if not delimiter or source[start.end_byte : start.end_byte + 1] not in " \t\n":
        return False
    first, last = source.find("\n", start.end_byte) + 1, source.find("\n", end.start_byte)
    if not first or first > body.start_byte or source[first : body.start_byte].strip():
        return False
    document = source[first : last if last >= 0 else len(source)]
    if not is_quoted_document(redirect, source):
        document = document.replace("\\\n", "")
    lines = [line.lstrip("\t") if "<<-" in parts else line for line in document.split("\n")]
    name = "".join(delimiter.groups(""))
    return lines[-1] == name and name not in lines[:-1]
