"""Whether a short Python or JavaScript program only shows something: a version, a setting, a part of a file."""

import ast
import re
import warnings

_PYTHON_CALLS = frozenset(
    {"print", "pprint", "help", "dir", "vars", "type", "repr", "len", "sorted", "list", "dict", "set", "str", "sum"}
    | {"min", "max", "next", "enumerate", "isinstance", "getattr", "hasattr", "load", "loads", "safe_load", "dumps"}
    | {"get", "keys", "values", "items", "join", "split", "splitlines", "strip", "startswith", "endswith", "format"}
    | {"read", "readlines", "read_text", "Path", "exists", "glob", "rglob", "listdir", "getcwd", "version", "parse"}
    | {"get_version", "signature", "getsource", "getfile", "find_spec", "platform", "python_version", "walk"}
    | {"reader", "DictReader", "read_csv", "head", "describe", "Counter", "most_common"}
)
_JAVASCRIPT_CALLS = frozenset(
    {"require", "log", "table", "keys", "values", "entries", "stringify", "parse", "readFileSync", "readdirSync"}
    | {"existsSync", "resolve", "join", "split", "map", "filter", "forEach", "sort", "slice", "includes", "toString"}
    | {"startsWith", "for", "if"}
)
_JAVASCRIPT_CALL = re.compile(r"([\w$]+|[)\]])\s*\(")
_JAVASCRIPT_SCRIPT = re.compile(r"""require\(\s*['"][./](?![^'"]*\.json['"])""")


def python_only_shows(code: str) -> bool:
    """It prints what it has imported or read, and calls nothing but well-known readers."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    names = set(map(_name, calls))
    has_subject = "open" in names or any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
    return has_subject and bool(names & {"print", "pprint", "help"}) and all(map(_only_reads, calls))


def _name(call: ast.Call) -> str:
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def _only_reads(call: ast.Call) -> bool:
    owner = getattr(getattr(call.func, "value", None), "id", "")
    if _name(call) != "open":
        return _name(call) in _PYTHON_CALLS and owner not in ("requests", "httpx")
    modes = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return isinstance(call.func, ast.Name) and all(getattr(mode, "value", None) in ("r", "rb") for mode in modes)


def javascript_only_shows(code: str) -> bool:
    has_subject = "require" in code or "process." in code
    calls = set(_JAVASCRIPT_CALL.findall(code))
    return has_subject and calls <= _JAVASCRIPT_CALLS and not _JAVASCRIPT_SCRIPT.search(code)
