"""Runs tree-sitter-bash on untrusted text, within bounds."""

import re
import time
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_CHARACTERS = 256 * 1024
# A pipeline that ends in an error takes quadratic memory: 20 MB for 1,000 stages, and a crash for 16,000.
MAX_PIPES = 1000
_CHUNK_BYTES = 128

# Bash takes these as part of a word. The grammar takes some for spaces, and drops an escape that starts a word
# and the `-` in `python - <<EOF`.
_MISREAD = re.compile(r"[^\t\n -~]|(?<!<<)(?<!<<-)\\[\w \t]|\\\\|(?<= )-(?= +<<)", re.ASCII)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(text: str, deadline: float) -> Node | None:
    """The tree, whose offsets index `text`, or None past a limit. The deadline is in this thread's processor time."""
    if len(text) > MAX_CHARACTERS or text.count("|") > MAX_PIPES:
        return None
    source = _MISREAD.sub(lambda found: "." * len(found[0]), text).encode("ascii")

    def read(offset: int, _point: object) -> bytes:
        # Recovering from errors is quadratic (32 KiB of `)(` takes many seconds), and ending the input stops it.
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    # A parser holds state, so each call has its own.
    tree = Parser(_language()).parse(read)
    return tree.root_node if time.thread_time() < deadline else None
