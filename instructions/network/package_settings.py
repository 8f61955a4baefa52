"""Where the person's own pip, npm, cargo and Go install from, as their settings files and variables say.

Only the places are taken. Logins stay behind, and no tool is started, since this is read before every command.
"""

import configparser
import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from conductor.text.encodings import NotText, detect_encoding
from instructions.workspaces.destinations import Destination, destination_of

READ_BYTES = 1024 * 1024
VARIABLES = ("PIP_", "NPM_CONFIG_", "CARGO_", "GO", "XDG_CONFIG_", "HOME", "PATH")
PIP_KEYS = ("index-url", "extra-index-url", "find-links", "trusted-host", "cert")
NPM_KEYS = re.compile(r"registry|@[\w.-]+:registry|strict-ssl|cafile")
CARGO_KEYS = {"source": ("registry", "replace-with"), "registries": ("index",)}
GO_KEYS = ("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE")

_URL = re.compile(r"https?://[^\s,|]+")
_LOGIN = re.compile(r"(?<=://)[^\s/]*@")
# Some indexes take a token as a part of the path.
_TOKEN = re.compile(r"(?<=[^/]/)(?=[\w=]*\d)(?=[\w=]*[A-Za-z])[A-Za-z0-9=]{16,}(?=/|$)")
_NPM_LOGIN = re.compile(r"(//[^\s]+?/?):(?:_auth|_authtoken|_password)")


@dataclass(frozen=True)
class PackageSettings:
    pip: Mapping[str, str]
    npm: Mapping[str, str]
    cargo: Mapping[tuple[str, str, str], str]
    """By table, name and key."""
    go: Mapping[str, str]
    signed_in: frozenset[Destination]
    """The hosts for which a login was left behind."""

    @cached_property
    def by_tool(self) -> dict[str, list[Destination]]:
        tools: dict[str, Mapping[Any, str]] = {"pip": self.pip, "npm": self.npm, "cargo": self.cargo, "Go": self.go}
        return {tool: hosts_in(values.values()) for tool, values in tools.items()}

    @cached_property
    def hosts(self) -> tuple[Destination, ...]:
        return tuple(host for hosts in self.by_tool.values() for host in hosts)


def hosts_in(texts: Iterable[str]) -> list[Destination]:
    found = []
    for url in _URL.findall(" ".join(texts)):
        with suppress(ValueError):
            found.append(destination_of(url).entry)
    return list(dict.fromkeys(found))


def read_settings() -> PackageSettings:
    variables = tuple((name, os.environ[name]) for name in os.environ if name.upper().startswith(VARIABLES))
    return _read(variables, tuple(_stamp(file) for files in _files(variables).values() for file in files))


def cargo_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CARGO_HOME") or Path.home() / ".cargo")


@lru_cache(maxsize=1)
def _files(variables: tuple[tuple[str, str], ...]) -> dict[str, list[Path]]:
    """Each tool's files, in the order in which later ones override earlier ones."""
    env, home = dict(variables), Path.home()
    npm = _prefixed(env, "npm_config_")
    personal = [home / "Library/Application Support", Path(env.get("XDG_CONFIG_HOME") or home / ".config")]
    shared = [*(env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep), "/Library/Application Support"]
    pip = [*(Path(folder, "pip/pip.conf") for folder in shared), Path("/etc/pip.conf")]
    if (named := env.get("PIP_CONFIG_FILE")) == os.devnull:
        pip = []
    elif named and Path(named).exists():
        pip.append(Path(named))
    else:
        pip += [home / ".pip/pip.conf", *(folder / "pip/pip.conf" for folder in personal)]
    node = Path(shutil.which("node") or "/usr/bin/node").resolve()
    npm_shared = [Path("/etc/npmrc"), Path(npm.get("prefix") or node.parent.parent, "etc/npmrc")]
    return {
        "pip": pip,
        "npm": [
            *([Path(npm["globalconfig"])] if npm.get("globalconfig") else npm_shared),
            Path(npm.get("userconfig") or home / ".npmrc"),
        ],
        "cargo": [cargo_home(env) / "config.toml", cargo_home(env) / "config"],
        "go": [Path(env["GOENV"])] if env.get("GOENV") else [folder / "go/env" for folder in personal],
    }


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


@lru_cache(maxsize=1)
def _read(variables: tuple[tuple[str, str], ...], stamps: object) -> PackageSettings:
    env = dict(variables)
    texts = {tool: list(map(text_of, files)) for tool, files in _files(variables).items()}
    npm_all = {key.lower(): value for text in texts["npm"] for key, value in _assignments(text).items()}
    npm_all |= _prefixed(env, "npm_config_")
    go_all = {key: value for text in texts["go"] for key, value in _assignments(text).items()} | env

    pip = _pip(texts["pip"], env)
    npm = {key: _expand(value) for key, value in npm_all.items() if NPM_KEYS.fullmatch(key)}
    cargo = _cargo(texts["cargo"], env)
    go = {key: go_all[key] for key in GO_KEYS if go_all.get(key)}

    urls = _URL.findall(" ".join([*pip.values(), *npm.values(), *cargo.values(), *go.values()]))
    logins = [url for url in urls if _without_login(url) != url]
    logins += [f"https:{found[1]}" for key in npm_all if (found := _NPM_LOGIN.fullmatch(key))]
    return PackageSettings(_bare(pip), _bare(npm), _bare(cargo), _bare(go), frozenset(hosts_in(logins)))


def text_of(file: Path) -> str:
    """A file that is missing, or is not text, says nothing."""
    with suppress(OSError, NotText):
        if file.is_file():
            with file.open("rb") as opened:
                data = opened.read(READ_BYTES)
            return re.sub(r"\r\n?", "\n", detect_encoding(data).show(data)).removeprefix("\ufeff")
    return ""


def _prefixed(env: Mapping[str, str], prefix: str) -> dict[str, str]:
    lowered = ((name.lower(), value) for name, value in env.items() if value)
    return {name.removeprefix(prefix).replace("_", "-"): value for name, value in lowered if name.startswith(prefix)}


def _assignments(text: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in text.splitlines() if not line.lstrip().startswith(("#", ";")))
    return {key.strip(): re.sub(r"\s[;#].*", "", value).strip().strip("\"'") for key, equals, value in pairs if equals}


def _expand(value: str) -> str:
    return re.sub(r"\$\{(\w+)\??\}", lambda found: os.environ.get(found[1], ""), value)


def _pip(texts: list[str], env: Mapping[str, str]) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for text in texts:
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error):
            parser.read_string(text)
            for name in filter(parser.has_section, sections):
                sections[name] |= {key.replace("_", "-").removeprefix("--"): value for key, value in parser.items(name)}
    found = sections["global"] | sections["install"] | _prefixed(env, "pip_")
    return {key: found[key] for key in PIP_KEYS if found.get(key)}


def _cargo(texts: list[str], env: Mapping[str, str]) -> dict[tuple[str, str, str], str]:
    found: dict[tuple[str, str, str], str] = {}
    for text in texts:
        with suppress(tomllib.TOMLDecodeError, AttributeError):  # the second is for a table that is none
            document = tomllib.loads(text)
            for table, keys in CARGO_KEYS.items():
                for name, values in document.get(table, {}).items():
                    found |= {(table, name, key): str(values[key]) for key in keys if values.get(key)}
    named = _prefixed(env, "cargo_registries_")
    indexes = {key.removesuffix("-index"): value for key, value in named.items() if key.endswith("-index")}
    return found | {("registries", name, "index"): value for name, value in indexes.items()}


def _bare(values: Mapping[Any, str]) -> dict[Any, str]:
    """On one line each, and with no login."""
    return {
        key: _URL.sub(lambda url: _without_login(url[0]), _LOGIN.sub("", " ".join(value.split())))
        for key, value in values.items()
    }


def _without_login(url: str) -> str:
    return _TOKEN.sub("withheld", _LOGIN.sub("", url).partition("?")[0])
