"""Finds every command that a piece of shell text would run."""

import re
import time
from collections import defaultdict
from functools import lru_cache

from tree_sitter import Node

from conductor.system import paths, shells
from instructions.policy.shell import grammar, grammar_gaps
from instructions.policy.shell.script import Command, Script, Word
from instructions.policy.shell.words import read_words
from instructions.policy.shell.wrappers import is_harmless_variable, unwrap

MAX_DEPTH = 16
MAX_WORDS = 5000
REMEMBERED_CHARACTERS = 2000
# Processor time, so that a busy machine judges as an idle one does. An everyday command takes under a millisecond.
BUDGET_SECONDS = 0.5

_PLAIN = frozenset(
    {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "comment"}
    | {"if_statement", "elif_clause", "else_clause", "while_statement", "for_statement", "do_group"}
    | {"command", "command_name", "word", "number", "string", "string_content", "raw_string", "ansi_c_string"}
    | {"concatenation", "brace_expression", "simple_expansion", "expansion", "variable_name", "special_variable_name"}
    | {"command_substitution", "process_substitution", "variable_assignment", "redirected_statement"}
    | {"file_redirect", "file_descriptor", "herestring_redirect", "heredoc_redirect"}
    | {"heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"}
)
_ENDS_IN_A_COMMAND = ("list", "pipeline", "negated_command")
_NO_FILE = ("/dev/null", "/dev/stdout", "/dev/stderr")


def read_script(text: str) -> Script:
    """Never raises: what cannot be read in full comes back as not understood, with the commands that were found.

    A step's command is read several times, so callers may share the result, and must not change it.
    """
    return _remembered(text) if len(text) <= REMEMBERED_CHARACTERS else _read(text)


def _read(text: str) -> Script:
    reader = _Reader()
    if shells.is_posix():
        reader.read(text, 0)
    else:  # read as bash, it still shows deny rules its plainest commands and paths
        reader.read(paths.slashed(text), 0)
        reader.script.understood = False
    return reader.script


_remembered = lru_cache(maxsize=64)(_read)


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self.deadline = time.thread_time() + BUDGET_SECONDS
        self.words_left = MAX_WORDS
        self.runs_input = False

    def read(self, text: str, depth: int) -> None:
        root = grammar.parse(text, self.deadline) if depth < MAX_DEPTH else None
        if root is None:
            self.script.understood = False
            if depth == 0 and len(first_line := text[:1000].partition("\n")[0]) < len(text):
                self.deadline = time.thread_time() + BUDGET_SECONDS / 10
                self.read(first_line, 1)
            return
        if root.has_error or "\0" in text:
            self.script.understood = False
        self._walk(root, text, depth)
        if depth == 0 and self.runs_input:
            self._read_inputs()

    def _walk(self, root: Node, source: str, depth: int) -> None:
        strays: dict[int, list[Node]] = defaultdict(list)
        pending = [root]
        while pending:
            if time.thread_time() > self.deadline:
                self.script.understood = False
                return
            node = pending.pop()
            children = node.children
            if not grammar_gaps.is_faithful(node, source):
                self.script.understood = False
                for hidden in grammar_gaps.hidden_commands(node, source):
                    self.read(hidden, depth + 1)
            if depth and node.type in ("((", "[["):
                # Nested text may be run by dash, which lacks this syntax and would run what is inside as commands.
                self.script.understood = False
            if node.is_named and not _is_plain(node, source):
                self.script.plain = False
            match node.type:
                case "command":
                    words = node.children_by_field_name("name") + node.children_by_field_name("argument")
                    self._add(Command(read_words(words + _stray_words(node) + strays[node.id], source)), depth)
                case "declaration_command" | "unset_command":
                    self._add(Command(read_words(children, source)), depth)
                case "redirected_statement":
                    strays[_last_command(node).id] += _stray_words(node) + strays.pop(node.id, [])
                    self.script.understood &= _last_command(node).type == "command" or not _stray_words(node)
                case "file_redirect":
                    self._redirect(node, source)
                case "herestring_redirect":
                    self.script.inputs += (word.text for word in read_words(node.named_children, source))
                case "heredoc_redirect":
                    bodies = [child for child in children if child.type == "heredoc_body"]
                    self.script.inputs += (source[body.start_byte : body.end_byte] for body in bodies)
                    if grammar_gaps.is_quoted_document(node, source):
                        children = [child for child in children if child not in bodies]
            pending += reversed(children)

    def _add(self, command: Command, depth: int, *, incidental: bool = False) -> None:
        script = self.script
        if len(command.words) > self.words_left or depth >= MAX_DEPTH:
            script.understood = False
            command = Command(command.words[: max(self.words_left, 0)])
        self.words_left -= len(command.words)
        if not command.words or depth > MAX_DEPTH:
            return
        inside = unwrap(command)
        by_plain_name = command.words[0].text == command.program
        (script.incidental if incidental or (inside.harmless and by_plain_name) else script.commands).append(command)
        script.understood &= inside.understood and command.words[0].literal
        script.plain &= inside.plain
        self.runs_input |= inside.runs_input
        for inner in inside.commands:
            self._add(inner, depth + 1, incidental=incidental)
        for suspect in inside.suspects:
            self._add(suspect, depth + 1, incidental=True)
        for text in inside.scripts:
            script.understood &= text.literal
            self.read(text.text, depth + 1)

    def _redirect(self, node: Node, source: str) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        for target in read_words(node.children_by_field_name("destination"), source)[:1]:
            is_descriptor = operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.text)
            if operator.endswith("-") or is_descriptor or target.text in _NO_FILE:
                return
            (self.script.reads if operator == "<" else self.script.writes).append(target)
            # Bash opens a connection for /dev/tcp/HOST/PORT.
            self.script.plain &= operator == "<" and not target.variable and not target.text.startswith("/dev/")

    def _read_inputs(self) -> None:
        """A shell runs its standard input: read the text that may be fed to it, for deny rules to see."""
        texts = list(self.script.inputs)
        for command in self.script.commands:
            if command.program in ("echo", "printf"):
                printed = (word.text for word in command.arguments if word not in (Word("-e"), Word("-n")))
                texts.append(" ".join(printed).replace("\\n", "\n"))
        for text in texts:
            self.read(text, 1)


def _last_command(statement: Node) -> Node:
    node = statement.child_by_field_name("body") or statement
    while node.type in _ENDS_IN_A_COMMAND and node.named_child_count:
        node = node.named_children[-1]
    return node


def _stray_words(node: Node) -> list[Node]:
    """The grammar gives a redirection the words after it, as in `git >/dev/null push`. They are the command's."""
    strays: list[Node] = []
    for redirect in node.children:
        if redirect.type == "file_redirect":
            closes = any(child.type in (">&-", "<&-") for child in redirect.children)
            strays += redirect.children_by_field_name("destination")[0 if closes else 1 :]
        elif redirect.type == "heredoc_redirect":
            strays += redirect.children_by_field_name("argument") + _stray_words(redirect)
    return strays


def _is_plain(node: Node, source: str) -> bool:
    match node.type:
        case "variable_assignment" | "for_statement":
            variable = node.child_by_field_name("name") or node.child_by_field_name("variable")
            name = source[variable.start_byte : variable.end_byte] if variable else ""
            exported = node.parent is not None and node.parent.type == "command"
            return is_harmless_variable(name) or (name.islower() and not exported and not name.endswith("_proxy"))
        case "expansion":
            # Other forms assign to a variable, or evaluate one as arithmetic.
            return re.match(r"\$\{\w+(?:\}|:-)", source[node.start_byte : node.end_byte]) is not None
        case "compound_statement":
            return source[node.start_byte] == "{"
        case _:
            return node.type in _PLAIN
