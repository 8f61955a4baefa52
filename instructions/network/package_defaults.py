"""The hosts that "Allow package installs" offers. Conductor has no list of them, and asks the person's own tools."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from instructions.network.package_settings import PackageSettings, cargo_home, hosts_in, text_of
from instructions.sandbox import environment, toolchains
from instructions.sandbox.gitconfig import real
from instructions.workspaces.destinations import Destination
from instructions.workspaces.models import Workspace

TOOL_SECONDS = 15
# pip has no command that prints the host of its default index's files.
PIP_DEFAULTS = (
    "from pip._internal.models.index import PyPI as i; print(i.simple_url, 'https://' + i.file_storage_domain)"
)


def workspace_paths() -> tuple[str, ...]:
    return tuple(Workspace.objects.values_list("path", flat=True))


def package_hosts(settings: PackageSettings, workspaces: Sequence[str]) -> dict[str, list[Destination]]:
    """For each tool, the hosts that its settings name, and its defaults where they name none."""
    path = os.pathsep.join(
        entry for entry in environment.search_path().split(os.pathsep) if _is_safe(entry, workspaces)
    )
    defaults = {
        "pip": _pip(settings, path),
        "npm": [] if "registry" in settings.npm else _npm(path),
        "cargo": _cargo(settings),
        "Go": _go(path),
    }
    return {tool: list(dict.fromkeys([*hosts, *defaults[tool]])) for tool, hosts in settings.by_tool.items()}


def _is_safe(entry: str, workspaces: Sequence[str]) -> bool:
    """The tools run outside the sandbox, so none may come from a folder that commands can write."""
    folder = Path(entry)
    places = [real(place) for place in (folder, *folder.parents)]
    return folder.is_absolute() and not any(place.is_relative_to(root) for place in places for root in workspaces)


def _pip(settings: PackageSettings, path: str) -> list[Destination]:
    asked = (_output(path, python, "-I", "-c", PIP_DEFAULTS) for python in ("python3", sys.executable))
    default = hosts_in([next(filter(None, asked), "")])
    is_used = "index-url" not in settings.pip or any(host in settings.by_tool["pip"] for host in default)
    return default if is_used else []


def _npm(path: str) -> list[Destination]:
    return hosts_in([_output(path, "npm", "config", "get", "registry", "--no-update-notifier", "--logs-max=0")])


def _cargo(settings: PackageSettings) -> list[Destination]:
    """Cargo prints no defaults, but keeps a folder for each index that it has used, which names where its files are."""
    is_replaced = any(key == "replace-with" for _, _, key in settings.cargo)
    named = {host.host for host in settings.by_tool["cargo"]}
    found = []
    for file in sorted(cargo_home(os.environ).glob("registry/index/*/config.json")):
        index = file.parent.name.rpartition("-")[0]
        if index in named or not is_replaced:
            with suppress(ValueError, KeyError, TypeError):
                found += hosts_in([json.loads(text_of(file))["dl"], "" if index in named else f"https://{index}"])
    return found


def _go(path: str) -> list[Destination]:
    proxies, _, checksums = _output(path, "go", "env", "GOPROXY", "GOSUMDB").partition("\n")
    # GOSUMDB is "off", or a name with an optional key and address.
    name = checksums.strip().partition(" ")[0].partition("+")[0]
    return hosts_in([proxies, checksums if "://" in checksums or "." not in name else f"https://{name}"])


@lru_cache(maxsize=16)
def _output(path: str, program: str, *arguments: str) -> str:
    """What a tool prints, or nothing if the person does not have it."""
    if not (found := shutil.which(program, path=path)):
        return ""
    env = {
        name: value for name, value in os.environ.items() if name.startswith(("GOPROXY", "GOSUMDB", "GOENV", "XDG_"))
    }
    env |= toolchains.variables() | {"PATH": path, "HOME": str(Path.home()), "GOTOOLCHAIN": "local"}
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            [found, *arguments],
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TOOL_SECONDS,
            check=True,
        ).stdout
    return ""
