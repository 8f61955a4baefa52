"""Finds secrets that stand beside their names, and are not assigned: `--password …`, `<password>…</password>`."""

import re
from collections.abc import Iterator
from itertools import islice

from conductor.masking.named_values import MAX_WEIGHED, WORDS, is_secret_beside_name
from conductor.masking.spans import Span

_KINDS = {"pass": "password", "pwd": "password", "secret": "secret", "token": "token", "key": "api-key"}
_NAME = rf"(?=[\w.-]{{0,60}}?(?:{'|'.join(_KINDS)}))(?P<name>[\w.-]{{1,80}}+)"
_IN_QUOTES = r""""(?P<double>[^"\r\n]{1,4096}+)"|'(?P<single>[^'\r\n]{1,4096}+)'"""
_QUOTED = f"(?:{_IN_QUOTES})"
_VALUE = rf"""(?:{_IN_QUOTES}|(?P<bare>[^\s\0"'`<>;|\\]++))"""
_SPACE = r"[ \t]{1,40}+"
_GAP = r"\s{0,80}+"
# What grep, diff and `cat -n` put at the start of a line.
_MARGIN = r"(?:\S{1,200}?[:-](?:\d{1,9}[:-])?|[ ]{0,9}\d{1,9}[:\t-]|[+-])?[ \t]{0,80}+"
_READERS = "|".join(f"(?<={word}\\()" for word in ("get", "env", "default", "fetch", "config", "define", "property"))
_FIELD = r"""["']?[ ]?[:=][ ]{0,4}+"""
_VALUE_FIELD = rf"""["']?,?[ \t]{{0,40}}+(?:\r?\n{_MARGIN})?["']?value{_FIELD}{_VALUE}"""
_CONTENT = r"(?:<!\[cdata\[)?(?P<text>[^<>\r\n]{1,4096}?)(?:\]\]>)?</"

# Each starts with a literal, which `re` finds quickly, and its last group is the value.
_OPTION = re.compile(rf"--(?<![\w-]--)(?!no-|ask-){_NAME}{_SPACE}(?!-){_VALUE}", re.ASCII)
_FORMS = (
    _OPTION,
    *(
        re.compile(form, re.ASCII)
        for form in (
            # ["--password", "…"]
            rf"""--(?<=["']--)(?!no-|ask-){_NAME}["'],{_GAP}(?!["']-){_QUOTED}""",
            # os.environ.get("SECRET_KEY", "…"), define('DB_PASSWORD', '…'), env("TOKEN", default="…")
            rf"""\((?:{_READERS}){_GAP}["']{_NAME}["'],{_GAP}(?:default[ ]?[=:][ ]?)?{_QUOTED}(?=,?{_GAP}\))""",
            # process.env.API_KEY || "…", os.getenv("TOKEN") or "…"
            rf"""env(?:\.|(?:iron(?:\.get)?)?[(\[]["']){_NAME}(?:["'][)\]])?{_GAP}(?:\|\||\?\?|or){_GAP}{_QUOTED}""",
            # ${DB_PASSWORD:-…}
            rf"""\$\{{{_NAME}:[-=](?P<bare>[^\s"'{{}}]{{1,4096}}+)\}}""",
            # <password>…</password>, <entry key="password">…</entry>
            rf"<(?:\w{{1,20}}+:)?{_NAME}(?:[ ][^<>\n]{{0,200}}+)?>{_CONTENT}",
            rf"""<(?:entry|string|prop|property|param) (?:name|key)=["']{_NAME}["']>{_CONTENT}""",
            # A name and a value as two fields: in Kubernetes' YAML, in JSON, and as XML attributes.
            rf"""name{_FIELD}["']?{_NAME}{_VALUE_FIELD}""",
            rf"""key{_FIELD}["']?{_NAME}{_VALUE_FIELD}""",
            # ENV API_TOKEN …, and csh's setenv
            rf"env(?:(?<!\wenv)|(?<=setenv)){_SPACE}(?P<variable>){_NAME}{_SPACE}(?![=-]){_VALUE}",
        )
    ),
)
_PROSE_BEFORE = re.compile(r"(?:^\W*|\b(?:the|an?|with|use|using|or|and|if|of|to|no|for|when) )$")
_COMMAND_GOES_ON = re.compile(r"""[ \t]{0,40}+(?:$|[\r\n;|&\\"'`])|[ \t]{1,40}+(?:-|\S{1,80}+(?:$|[\r\n]))""")


def find_placed_values(text: str, lower: str) -> Iterator[Span]:
    """`lower` is the text in lower case, character for character."""
    weighed = 0
    for form in _FORMS:
        candidates = form.finditer(lower)
        for found in islice(candidates, MAX_WEIGHED - weighed):
            weighed += 1
            if _is_secret(text, found):
                yield _span(found)
        yield from map(_span, candidates)


def _span(found: re.Match[str]) -> Span:
    kind = next((kind for word, kind in _KINDS.items() if word in found["name"]), "secret")
    return *found.span(found.lastgroup or 0), kind


def _is_secret(text: str, found: re.Match[str]) -> bool:
    start, end, kind = _span(found)
    name, value = text[found.start("name") : found.end("name")], text[start : min(end, start + 200)]
    if "variable" in found.re.groupindex and not name.isupper():
        return False
    if found.re is _OPTION and found["bare"] and _may_be_prose(value, found):
        return False
    return is_secret_beside_name(name, value, kind)


def _may_be_prose(value: str, found: re.Match[str]) -> bool:
    """As in "the --password option" and in a program's help, and not in `mysql --password swordfish db`."""
    if value.startswith(("[", "(", "{")):
        return True
    if any(map(str.isdigit, value)) or not WORDS.fullmatch(value):
        return False
    before = found.string[max(found.start() - 80, 0) : found.start()].rpartition("\n")[2]
    is_command = not _PROSE_BEFORE.search(before) and _COMMAND_GOES_ON.match(found.string, found.end())
    return value.isupper() or not value[-1].isalpha() or not is_command
