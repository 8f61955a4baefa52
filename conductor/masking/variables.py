"""Which variables hold secrets, in the server's environment and in .env files.

Keeping a variable from a command costs little, so `is_secret` is generous. Masking an ordinary word would spoil every
file that uses it, so `secrets_in` gives only values that are unlikely to turn up by chance.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from conductor.masking.named_values import WORDS, is_placeholder
from conductor.masking.patterns import find_secrets

SHORTEST = 8
SHORTEST_WITH_DIGITS = 6
LONGEST_WORD = 11

_NAMES_A_PASSWORD = re.compile(r"passw(?:or)?d|passphrase|_(?:pass|passcode|pw|pin)_|._pwd_")
_NAMES_A_SECRET = re.compile(
    r"(?:secrets?|token|credentials?|_creds?|_pat|_jwt|_bearer"
    r"|(?:api|access|private|secret|signing|encryption|master|license)_?keys?)_"
)
_MAY_NAME_A_SECRET = re.compile(r"_(?:keys?|tokens|auth|authorization|cookies?|salt|pepper|otp|webhook|mnemonic)_")
_NAMES_SOMETHING_ELSE = re.compile(
    r"_(?:sock|socket|file|path|dir|home|store|ur[il]|endpoint|host|port|domain|region|name|user|username|ids?|type|mode"
    r"|method|provider|backend|helper|command|cmd|header|prefix|ttl|timeout|expir[a-z]+|length|size|limit|count"
    r"|algorithm|enabled|required|version|sha\d*|hash|digest|checksum|fingerprint|commit|rev|revision|ref|uuid)_$"
    r"|_(?:sort|cache|primary|foreign|partition|config|gpg|pub|public|publishable)_?keys?_|_(?:next|expo)_public_"
)
_NAMES_A_HASH = re.compile(r"_(?:sha\d*|hash|digest|checksum|fingerprint|commit|rev|revision|version|gpg|ids?)_")
_SWITCH = re.compile(r"true|false|yes|no|on|off|none|null|[01]?", re.IGNORECASE)
_PATH = re.compile(r"(?:~|\.{1,2})/.*|/(?:Users|Library|Volumes|[a-z_.][a-z\d_.-]*)(?:/.*)?")
_URL = re.compile(r"[a-z][a-z\d+.-]*://", re.IGNORECASE)
# Proxy variables are often written with no scheme.
_USER_AND_PASSWORD = re.compile(r"(?:://|^(?!mailto:))[^\s/:@]*+:(?!//)([^\s/]+)@[\w\[]")
_KEY_AS_USER = re.compile(r"://([\w-]{16,}+)@")
_TOKEN = re.compile(r"[\w+/=.~:-]{20,}", re.ASCII)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12,}")
_HEX = re.compile(r"[0-9a-f]{32,}", re.IGNORECASE)
_SAMPLE = re.compile(r"(?:change|replace)[_ -]?(?:me|it|this)|(?:api|private|secret)[_-]key$", re.IGNORECASE)


@functools.lru_cache(maxsize=1024)
def is_secret(name: str, value: str) -> bool:
    """Whether the variable may hold a secret, going by its name and by its value's shape."""
    return _is_named_secret(name, value) or _is_token(name, value) or any(_secret_parts(name, value))


def secrets_in(variables: Iterable[tuple[str, str]], also: Iterable[str] = ()) -> set[str]:
    """The texts to mask wherever they appear. `also` are further candidates. None of them spans lines."""
    found, settings = set(also), set()
    for name, value in variables:
        value = value.strip()
        found.update(_secret_parts(name, value))
        if len(lines := value.splitlines()) > 1:
            found.update(line for line in map(str.strip, lines) if _is_token(name, line))
        elif _is_token(name, value) or (_is_named_secret(name, value) and _is_masked_whole(name, value)):
            found.add(value)
        elif WORDS.fullmatch(value):
            settings.add(value)
    # A development password that is also the name of the database or its user is all over the project.
    return set(filter(_is_distinctive, found - settings))


def _words_of(name: str) -> str:
    """Such as `_db_password_`, for DB_PASSWORD, dbPassword and db.password2."""
    return re.sub(r"[^a-z]+", "_", f"_{re.sub('(?<=[a-z])(?=[A-Z])', '_', name).lower()}_")


def _is_named_secret(name: str, value: str) -> bool:
    words = _words_of(name)
    if "_webhook_" in words and value.startswith("https://"):
        return True
    if _NAMES_SOMETHING_ELSE.search(words) or _SWITCH.fullmatch(value):
        return False
    if _NAMES_A_PASSWORD.search(words):
        return True
    is_setting = _PATH.fullmatch(value) or (value.isdecimal() and len(value) < SHORTEST)
    return not is_setting and bool(_NAMES_A_SECRET.search(words) or _MAY_NAME_A_SECRET.search(words))


def _is_masked_whole(name: str, value: str) -> bool:
    """Under a name such as ROUTING_KEY, a value that is made of words is a setting."""
    words = _words_of(name)
    return bool(_NAMES_A_PASSWORD.search(words) or _NAMES_A_SECRET.search(words)) or not WORDS.fullmatch(value)


def _is_token(name: str, value: str) -> bool:
    """Whether the value looks generated, and its name does not explain that."""
    words = _words_of(name)
    if _NAMES_A_HASH.search(words) or "_public_" in words or not _TOKEN.fullmatch(value):
        return False
    if _PATH.fullmatch(value) or _URL.match(value) or ":/" in value:
        return False
    return any(_HEX.fullmatch(run) or _is_jumbled(run) for run in _UNBROKEN.findall(value))


def _is_jumbled(run: str) -> bool:
    """Names change between small letters, capitals and digits once a word, and random text at most characters."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)
    is_mixed = not (run.islower() or run.isupper()) or len(run) >= 20
    return is_mixed and len(pieces) * 3.5 >= len(run)


def _secret_parts(name: str, value: str) -> Iterator[str]:
    """What is secret under any name: a vendor's key, or the credentials in a URL or a connection string."""
    yield from (value[start:end] for start, end, _ in find_secrets(value))
    for password in _USER_AND_PASSWORD.findall(value):
        yield from (password, unquote(password))
    if "_public_" not in _words_of(name):
        yield from (user for user in _KEY_AS_USER.findall(value) if not WORDS.fullmatch(user))


def _is_distinctive(value: str) -> bool:
    if is_placeholder(value) or _SAMPLE.match(value) or len(set(value)) < 4 or len(value.splitlines()) != 1:
        return False
    if value.isdecimal() or (value.isalpha() and value[1:] in (value[1:].lower(), value[1:].upper())):
        return len(value) > LONGEST_WORD
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= (SHORTEST_WITH_DIGITS if has_both else SHORTEST)
