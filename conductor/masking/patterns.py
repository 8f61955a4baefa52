"""What counts as a secret, for results and logs alike. A new kind of key goes into `_SHAPES`.

The patterns of `find_secrets` start with a literal and never rescan text, so that large results stay quick.
"""

import re
from collections.abc import Iterator
from itertools import islice

from conductor.masking.named_values import MAX_WEIGHED, find_named_values, is_placeholder
from conductor.masking.placed_values import find_placed_values
from conductor.masking.private_keys import find_private_keys
from conductor.masking.spans import Span


def _shape(prefix: str, rest: str, apart_from: str = "A-Za-z0-9") -> re.Pattern[str]:
    # The prefix comes before the look-behind because `re` scans for a leading literal many times faster.
    return re.compile(rf"{prefix}(?:(?<![{apart_from}]{prefix})|(?<=\\[nt]{prefix})){rest}", re.ASCII)


_SHAPES = (
    ("api-key", _shape("sk", r"(?:-[\w-]{16,}|_(?:live|test)_\w{16,})")),
    ("api-key", _shape("rk_", r"(?:live|test)_\w{16,}")),
    ("api-key", _shape("whsec_", r"[\w+/=]{24,}")),
    ("api-key", _shape("gsk_", r"[A-Za-z0-9]{40,}")),
    ("api-key", _shape("xai-", r"[A-Za-z0-9]{40,}")),
    ("api-key", _shape("A", r"(?:(?:KIA|SIA)[A-Z0-9]{16}(?![\w+/])|Iza[\w-]{35,}|GE-SECRET-KEY-1\w{50,})")),
    ("api-key", _shape(r"SG\.", r"[\w-]{22}\.[\w-]{43}")),
    ("api-key", _shape("GOCSPX-", r"[\w-]{24,}")),
    ("token", _shape("cdr_", r"[\w-]{43,}")),
    ("token", _shape("gh", r"[pousr]_[A-Za-z0-9]{20,}")),
    ("token", _shape("github_pat_", r"\w{22,}")),
    ("token", _shape("glpat-", r"[\w-]{20,}")),
    ("token", _shape("xox", r"[abeprs]-[\w-]{10,}")),
    ("token", _shape("npm_", r"[A-Za-z0-9]{36,}")),
    ("token", _shape("hf_", r"[A-Za-z0-9]{30,}")),
    ("token", _shape("pypi-", r"AgE[\w-]{40,}")),
    ("token", _shape(r"ya29\.", r"[\w.-]{20,}")),
    ("token", _shape("hooks", r"\.slack\.com/services/T\w{6,16}/B\w{6,16}/\w{16,}")),
    ("jwt", _shape("eyJ", r"[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*", apart_from=r"\w-")),
)
# These start like an API key, but are the name of an SSH key type, or words joined by hyphens.
_PHRASE = re.compile(r"sk-(?:ecdsa-sha2|ssh-ed25519)[\w-]*|sk(?:-[a-z]{1,15}){3,8}")
_URL_PASSWORD = re.compile(r"""://[^\s/:"'`\[]*+:(?!\d+[?#,;])([^\s/"'`]+)@""")
_CREDENTIALS = (
    re.compile(r"bearer[ \t]+([\w.~+/-]{16,}=*)"),
    re.compile(r"""authorization\\?["']?[ \t]*[:=,][ \t]*\\?["']?(?:basic|bearer|token)[ \t]+([\w.~+/-]{8,}=*)"""),
)
_WORDS = re.compile(r"(?>(?:[A-Z]?[a-z]{2,15}+|[A-Z]{2,15}+)(?:[_./-]|(?=[A-Z][a-z]{2})|$))++")

QUOTED = r"""b?"(?>[^"\\\n]|\\.)*+"?|b?'(?>[^'\\\n]|\\.)*+'?"""
# In each, the first group is the label, and the rest of the match is the value.
_SUSPECTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)",
        rf"""((?:authorization|cookie)(?:["']?[ \t]*[:=]|["'],)[ \t]*)(?:{QUOTED}|[^\r\n]+)""",
        r"(\bbearer[ \t]+)[\w.~+/=-]+",
        r"([?&][\w.-]{0,40}(?:token|key|secret|passw|auth|sig|code|session|credential|jwt)[\w.-]{0,20}=)[^\s&#\"']+",
        rf"""((?:token|secret|passw(?:or)?d|passphrase|(?:api|secret|access|private)[_-]?key|verification[ _-]code)"""
        rf"""["']?[ \t]*[:=][ \t]*)(?:{QUOTED}|[^\s&]+)""",
        r"((?:token|key|secret|auth)[\w-]{0,16}?(?:\W{1,4}[a-z]{1,8})?\W{1,4})[0-9a-f]{24,}\b",
        r"()\b[0-9a-f]{24,}+(?=\W{1,4}(?:(?:is|as|the|an?) ){0,2}(?:token|key|secret|auth)\b(?![:=]))",
        r"((?:/|%2F)signin(?:/|%2F))[\w.:~=-]+",
    )
)
# A hash that the protocol names is no secret, whatever its name ends in.
_PROTOCOL_HASH = re.compile(r"""((?:dedupe|page|idempotency)_key\W{1,4}[0-9a-f]{24,64}\b)""")


def find_secrets(text: str) -> list[Span]:
    """Secrets known by their shape or their name. Code and placeholders are left out: a model needs to read those."""
    # Lower case with one character for each of the text's, so that offsets agree.
    lower = text.encode("ascii", "replace").lower().decode("ascii")
    by_shape = [*find_private_keys(text), *_keys(text), *_credentials(text, lower)]
    return [*by_shape, *find_named_values(text, lower), *find_placed_values(text, lower)]


def find_suspects(text: str) -> Iterator[Span]:
    """Whatever stands where a secret could. Logs hide these as well, since hiding too much costs little there."""
    yield from ((*found.span(1), "password") for found in _URL_PASSWORD.finditer(text))
    protocol_hash_ends = {found.end() for found in _PROTOCOL_HASH.finditer(text)}
    for pattern in _SUSPECTS:
        for found in pattern.finditer(text):
            if found.end() not in protocol_hash_ends or found.end() - found.end(1) > 64:
                yield found.end(1), found.end(), "secret"


def _keys(text: str) -> Iterator[Span]:
    for kind, shape in _SHAPES:
        for found in shape.finditer(text):
            if not _PHRASE.fullmatch(found[0]):
                yield found.start(), found.end(), kind


def _credentials(text: str, lower: str) -> Iterator[Span]:
    urls = _URL_PASSWORD.finditer(text)
    for found in islice(urls, MAX_WEIGHED):
        if found[1].lower() not in ("pass", "password", "passwd", "pwd") and not is_placeholder(found[1]):
            yield *found.span(1), "password"
    yield from [(found.start(1), found.end(1), "password") for found in urls]
    for pattern in _CREDENTIALS:
        for found in pattern.finditer(lower):
            start, end = found.span(1)
            if not _WORDS.fullmatch(text, start, end) and not is_placeholder(found[1]):
                yield start, end, "token"
