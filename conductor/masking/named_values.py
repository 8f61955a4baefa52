"""Finds secrets by the names they are given: `DB_PASSWORD=…`, `"api_key": "…"`, and not `token = get_token()`."""

import re
from collections.abc import Iterator
from itertools import islice

from conductor.masking.spans import Span

# Telling a secret from code takes microseconds. Past this many candidates in one text, the rest are all masked.
MAX_WEIGHED = 50_000

# The type in a declaration, as TypeScript, Python, Rust, Kotlin, Swift and Go write it.
_TYPED = (
    r"(?::[ ]?(?:(?:optional|final|classvar)\[)?(?:&(?:'static[ ])?)?(?:string|(?:secret)?str|bytes|final)[\]?]?"
    r"(?:[ ]\|[ ](?:none|null|undefined))?|(?<=[ ])string)[ ]?=(?![=>])"
)
_ASSIGNED = (
    r"(?P<suffix>(?>[_-][a-z0-9]{1,16}+){0,3}+\d?)"
    rf"""(?:\\?["']\]?)?(?P<operator>[ \t]{{0,40}}+(?:{_TYPED}|:=|=>|=|:)[ \t]{{0,40}}+)"""
    r"""(?:b?"(?P<double>(?>[^"\\\r\n]|\\[^\r\n])*+)|b?'(?P<single>[^'\r\n]*+)|\\"(?P<escaped>[^"\\\r\n]*+)"""
    r"""|(?P<bare>(?![=:])[^\s\0"'`&;,]++))"""
)
_PATTERNS = tuple(
    (kind, re.compile(keyword + _ASSIGNED))
    for kind, keyword in (
        ("password", "pass(?:word|wd|phrase)?"),
        ("password", "pwd"),
        ("secret", "secret"),
        ("secret", "credentials?"),
        ("token", "token"),
        ("token", "auth"),
        ("api-key", "key(?:(?<=[a-z_.-]key)|(?=[=_]))"),
    )
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_SECRET_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|token|(?:^|[_.-])(?:db|smtp|mail|admin|user|redis|mysql)_?(?:pass|pwd)"
    r"|(?:api|secret|private|access|auth|signing|encryption|master|license|account)[_.-]?key)$"
)
_SECRET_VARIABLE = re.compile(r"_(?:pass|pwd)$")
_NOT_SECRET_NAME = re.compile(r"(?:^|_)(?:old)?pwd$(?<!_pwd)|(?:by|com|ask)pass$|pub(?:lic|lishable)?_?key$|gpg_key$")
_ABOUT_A_SECRET = re.compile(
    r"[_-](?:ur[il]|file|path|dir|name|id|ids|type|header|prefix|ttl|length|size|limit|count|env|var|field|param|sock"
    r"|timeout|expir[a-z]+|lifetime|endpoint|host|port|user|username|mode|method|provider|enabled|required|algorithm"
    r"|regex|re|pattern|format|class|backend|model|domain|region|arn|hash|sha\d*|digest|fingerprint|command|cmd"
    r"|chars|charset|alphabet|template|event|label|message|error)\b"
)
_PLACEHOLDER = re.compile(
    r"\[masked:|\[redacted\]|\$[{(]|\$[a-z_]+$|\$\d$|\{.*\}|\{\{|<.*>|<[a-z]+$|%[s(r]|%\w+%$|[*x.#?_-]+$|\.\.\.|.{0,12}\.\.\.$"
    r"|your[_ -]|(?:true|false|none|null|nil|undefined|yes|no|on|off|required|optional)$",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?:~|\.{0,2})/[a-z_.][a-z\d_.-]*(?:/[\w.-]+)*$|https?://|[\w/-]+\.(?:pem|key|json|txt)\b")
_CALL = re.compile(r"[A-Za-z_][\w.]*[(\[](?:.*[)\],(\[:'\"])?$|[(\[{]|[\w.]+[,)]+$")
_EXPRESSION = re.compile(r"[(\[{<>*&!|+-]|[A-Za-z_$][\w$.?]*[(\[<]|[A-Za-z_$][\w$]*(?:\??\.[A-Za-z_#$][\w$]*)+\W*$")
WORDS = re.compile(r"[_$@.]{0,2}(?>(?:[A-Z]?[a-z]{2,15}+|[A-Z]{2,15}+)(?:\d{1,3}+(?![a-z]))?[_./:-]{0,2})++\W?")
_TYPE = re.compile(
    r"(?:str|string|bytes|int|bool|boolean|number|any|unknown|object|text|[A-Z][A-Za-z]+|[A-Z]\w+Key)\W*$"
)
_CLASS_NAME = re.compile(r"[A-Z]\w*(?:Key|Token|Secret|Password)(?:[A-Z]?[a-z]+)?")
_KEYWORD = re.compile(r"pass|pwd|secret|token|key|auth|credential", re.IGNORECASE)
_REST_OF_WORD = re.compile(r"[^\s\0]*", re.ASCII)
_END_OF_LINE = re.compile(r"[ \t]{0,40}(?:[\r\n]|$)|[ \t]{1,40}#")
_LINE_START = re.compile(r"(?:^|\n|--|\d[:\t]|[?&;])[a-z.-]*$")
_MAX_EXAMINED = 200


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.match(value[:_MAX_EXAMINED]) is not None


def find_named_values(text: str, lower: str) -> Iterator[Span]:
    """`lower` is the text in lower case, character for character."""
    weighed = 0
    for kind, pattern in _PATTERNS:
        position = 0
        candidates = pattern.finditer(lower)
        for found in islice(candidates, MAX_WEIGHED - weighed):
            weighed += 1
            start, end = found.span(found.lastgroup or 0)
            if position <= start < end and (position := _secret_end(text, found, kind)):
                yield start, position, kind
        yield from [(found.start(found.lastindex or 0), found.end(), kind) for found in candidates]


def _secret_end(text: str, found: re.Match[str], kind: str) -> int:
    """Where the assigned value ends, or 0 if it is no secret."""
    before = text[max(found.start() - 80, 0) : found.start()]
    lead = before.rstrip(_NAME_CHARACTERS)
    name = before[len(lead) :] + text[found.start() : found.start("suffix")]
    start, end = found.span(found.lastgroup or 0)
    value = text[start : min(end, start + _MAX_EXAMINED)]
    about = _NOT_SECRET_NAME.search(name.lower()) or _ABOUT_A_SECRET.search(found["suffix"].replace("_", "-"))
    is_documentation = lead.endswith(("param ", "type ", "ivar "))
    if about or is_documentation or is_placeholder(value) or _PATH.match(value):
        return 0
    named_secret = _SECRET_NAME.search((before[len(lead) - 8 :] if lead.endswith("-") else "").lower() + name.lower())
    quoted = found["bare"] is None

    if name.isupper() and found["operator"] == "=":
        sure = named_secret or _SECRET_VARIABLE.search(name.lower())
        if not quoted and not lead.endswith(("?", "&", ";", '"', "'", "`")):
            word = _word_at(text, start, start + _MAX_EXAMINED)
            is_secret = not _CALL.match(word) and _is_environment_secret(word, kind, bool(sure))
            return start + len(_word_at(text, start, len(text))) if is_secret else 0
        return end if value[0] not in " +)," and _is_environment_secret(value, kind, bool(sure)) else 0

    if not named_secret or found["suffix"].strip("0123456789"):
        is_plausible = named_secret or name.isupper() or name == "_auth"
        is_secret = bool(is_plausible) and len(value) >= 16 and _is_random(value) and not _EXPRESSION.match(value)
    elif quoted:
        is_secret = text[end : end + 1] in ("'", '"', "\\") and _is_quoted_secret(name, value, kind)
    else:
        is_secret = _is_bare_secret(value, kind, found, lead)
    return end if is_secret else 0


def is_secret_beside_name(name: str, value: str, kind: str) -> bool:
    """For a value that is known to be text, and not code."""
    lower = name.lower().replace("-", "_")
    if _NOT_SECRET_NAME.search(lower) or _ABOUT_A_SECRET.search(lower) or is_placeholder(value) or _PATH.match(value):
        return False
    if not _SECRET_NAME.search(lower) and not (name.isupper() and _SECRET_VARIABLE.search(lower)):
        return name.isupper() and len(value) >= 16 and _is_random(value)
    # In capitals it is an environment variable, which no lexer's token is.
    return _is_quoted_secret(name, value, "secret" if name.isupper() and kind == "token" else kind)


def _word_at(text: str, start: int, limit: int) -> str:
    found = _REST_OF_WORD.match(text, start, limit)
    return found[0] if found else ""


def _is_random(value: str) -> bool:
    """Whether it looks generated. Names and labels are made of words, and are not."""
    if not re.fullmatch(r"[\w+/=.~:|!@#$%^&*-]+", value, re.ASCII) or not re.search(r"[A-Za-z]", value):
        return False
    if re.search(r"[a-z]{24}|[A-Z]{24}", value):
        return True
    if any(map(str.isdigit, value)):
        return not WORDS.fullmatch(value) and not _CLASS_NAME.fullmatch(value)
    return len(value) >= 16 and 0.3 < sum(map(str.isupper, value)) / len(value) < 0.7 and "." not in value


def _is_environment_secret(value: str, kind: str, sure: bool) -> bool:
    """For `NAME=value`, as .env files, `env` and shell scripts write it."""
    if not sure:
        return len(value) >= 12 and _is_random(value)
    return len(value) >= (8 if value.isdigit() and kind != "password" else 3)


def _is_quoted_secret(name: str, value: str, kind: str) -> bool:
    if len(value) < 4 or value[0] in " +),;" or re.search(r"^\.\w+\(|\{\w*\}|\$\{|%s|\\[wdsb]", value):
        return False
    if " " in value:
        return kind == "password" and value.islower() and value.isascii() and not _KEYWORD.search(value)
    if kind == "token":
        return len(value) >= 8 and (_is_random(value) or _is_named_credential(name, value))
    if not value.isascii() and value.isalpha():
        return False
    return not _is_label(name, value)


def _is_named_credential(name: str, value: str) -> bool:
    """Whether the name says which credential it is, as `access_token` does. A plain `token` may be a lexer's."""
    is_credential = re.search(r"(?:api|access|auth|refresh|bearer|bot|session)_?token$", name.lower())
    return is_credential is not None and not value.startswith("_") and not _is_label(name, value)


def _is_label(name: str, value: str) -> bool:
    """Whether it only repeats the name or names a variable: `PASSWORD = "password"` and `api_key="OPENAI_API_KEY"`."""
    letters, named = (re.sub(r"[\W_]", "", text.lower()) for text in (value, name))
    is_variable = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|[Xx]-[A-Za-z-]+", value)
    return letters in named or is_variable is not None


def _is_bare_secret(value: str, kind: str, found: re.Match[str], lead: str) -> bool:
    """For YAML, INI, options and query strings, which look much like code."""
    if len(value) < 4 or _EXPRESSION.match(value) or value[-1] in ")]}:":
        return False
    if _CLASS_NAME.fullmatch(value) and value.isalpha() and found["operator"] != "=":
        return False
    if len(value) >= 8 and _is_random(value):
        return True
    operator = found["operator"]
    is_setting = operator == "=" and _LINE_START.search(lead) is not None
    if not is_setting and not _END_OF_LINE.match(found.string, found.end()):
        return False
    has_digit = any(map(str.isdigit, value))
    if kind == "token":
        return (is_setting or operator.strip() == ":") and len(value) >= 8 and has_digit and not _TYPE.match(value)
    if is_setting:
        return True
    if operator.strip() == ":":
        return not _TYPE.match(value) and not re.fullmatch(r"_?(?:[a-z]+_)*(?:password|secret|key)|[a-z]+Key", value)
    return has_digit and not _KEYWORD.search(value)
