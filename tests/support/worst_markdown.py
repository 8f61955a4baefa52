"""Messages of about 4 MiB, each built to be as slow or as large as possible for one part of the parser."""

from collections.abc import Callable

SIZE = 4 * 1024 * 1024
_STATUS = "```baa\n@conductor::status\n```\n"
_QUOTED = "\n> ```baa\n> @conductor::status\n> ```\n"
_WRITE = "````baa\n@conductor::files/write::a.txt\n"
_EXEC = "```baa\n@conductor::exec\n"
_JSON = '```baa\n@mcp.any::call::{"a": '
_END = "\n```\n"


def _fill(head: str, unit: str, tail: str) -> Callable[[], str]:
    return lambda: head + unit * ((SIZE - len((head + tail).encode())) // len(unit.encode())) + tail


SHAPES: dict[str, Callable[[], str]] = {
    "prose with no marker": _fill("", "- baa\n", ""),
    "list items, then a block": _fill("", "- a\n", _STATUS),
    "list items, then a quoted block": _fill("", "-\n", _QUOTED),
    "blank lines, then a quoted block": _fill("", "\n", _QUOTED),
    "short lines, then a block": _fill("", "a\n", _STATUS),
    "long lines at the nesting limit": _fill("", "- > " * 4 + "a" * 410 + "\n", _STATUS),
    "nested quotes": _fill("", ">", "\n" + _STATUS),
    "nested lists": _fill("", "- ", "a\n" + _STATUS),
    "almost a rule": _fill("", "* ", "a" + _QUOTED),
    "lines in a quoted fence": _fill("> ```\n", ">\n", _STATUS),
    "one backtick run": _fill("", "`", "\n" + _STATUS),
    "one tilde run after prose": _fill("a", "~", "\n" + _STATUS),
    "one line of tabs": _fill("- - - - - - - - a\n", "\t", "a\n" + _STATUS),
    "one huge line": _fill("", "a", "\n" + _STATUS),
    "tiny fences, then a block": _fill("", "```\n```\n", _STATUS),
    "tiny fences, then a quoted block": _fill("", "```\n```\n", _QUOTED),
    "fences of every length": lambda: "".join(f"{'`' * n}\n{'`' * n}\n" for n in range(3, 2040)) + _STATUS,
    "a huge fence marker": lambda: "{0}baa\n@conductor::status\n{0}".format("`" * (SIZE // 2 - 20)),
    "too many blocks": _fill("", _STATUS, ""),
    "inline code before a near miss": _fill("", "` ", "```baa\n@conductor::status"),
    "markers on one line": _fill("a", " ```baa", ""),
    "markers on many lines": _fill("", "a```baa @\n", ""),
    "markers in inline code on many lines": _fill("", "` ```baa ` @a::\n", ""),
    "at signs after a marker": _fill("a ```baa ", "@a ", ""),
    "spaces in a header": _fill("```baa\n@conductor:", " ", "status" + _END),
    "colons in a header": _fill("```baa\n@", ": a", _END),
    "blank lines before a header": _fill("```baa\n", "\n", "@conductor::status" + _END),
    "write: source code": _fill(_WRITE, "    total += price * quantity  # é\n", "````"),
    "write: blank lines": _fill(_WRITE, "\n", "````"),
    "write: CRLF lines": _fill(_WRITE, "a\r\n", "````"),
    "write: shorter fences": _fill(_WRITE, "```\n", "````"),
    "write: at signs": _fill(_WRITE, "@\n", "````"),
    "write: one line": _fill(_WRITE + "😀", "a", "\n````"),
    "write: indented short lines": _fill(" ```baa\n @conductor::files/write::a.txt\n 😀\n", " ab\n", " ```"),
    "write: in a list": _fill("- ```baa\n  @conductor::files/write::a.txt\n", " \n", "  ```"),
    "write: a JSON file after a JSON header": _fill('```baa\n@conductor::files/write::{"path": "a",}\n', "[],", _END),
    "write: as a JSON string": _fill(
        '```baa\n@conductor::files/write::{"path": "a", "content": "', "a\\n", '"}' + _END
    ),
    "write: as a single-quoted string": _fill(
        "```baa\n@conductor::files/write::{'path':'a','content':'", '"', "'}" + _END
    ),
    "here-documents": _fill(_EXEC, "<<E\nE\n", "```\n```\n```"),
    "here-document that never ends": _fill(_EXEC + "cat <<E\n", "aE\n", "```\n```\n```"),
    "shell quotes": _fill(_EXEC, '"$(', _END),
    "shell brackets": _fill(_EXEC, "(", _END),
    "JSON: nested arrays": _fill(_JSON, "[", _END),
    "JSON: empty objects": _fill(_JSON + "[", "{},", "1]}" + _END),
    "JSON: empty objects and a trailing comma": _fill(_JSON + "[", "{},", "]}" + _END),
    "JSON: deep arrays": _fill(_JSON + "[", "[" * 60 + "]" * 60 + ",", "1]}" + _END),
    "JSON: deep objects": _fill(_JSON + "[", '{"":' * 60 + "1" + "}" * 60 + ",", "1]}" + _END),
    "JSON: deep objects in every block": lambda: (
        (_JSON + "[" + '{"":{"":{"":1}}},' * 1332 + "1," * 21_000 + "]}" + _END) * 64
    ),
    "JSON: short strings": _fill(_JSON + '["😀",', '"ā",', "]}" + _END),
    "JSON: numbers": _fill(_JSON + "[", "1,", "]}" + _END),
    "JSON: one number": _fill(_JSON, "9", "}" + _END),
    "JSON: repairs": _fill(_JSON + "[", "'',", "]}" + _END),
    "JSON: unclosed curly quotes": _fill(_JSON, "„", _END),
    "JSON: blank lines": _fill(_JSON, "\n", "1,}" + _END),
    "JSON: unknown keys": lambda: (
        "```baa\n@conductor::status::{" + ",".join(f'"{n}":0' for n in range(SIZE // 11)) + "}" + _END
    ),
}
