"""Giving the package tools in a sandbox the person's own indexes, through files in its private home."""

import json
import re
from contextlib import suppress
from pathlib import Path

from instructions.network.package_settings import PackageSettings, text_of
from instructions.sandbox.bubblewrap import HOME
from instructions.sandbox.gitconfig import real
from instructions.workspaces.descriptors import open_folder, replace_file
from instructions.workspaces.folder import Folder

OURS = ".config/conductor"
PIP, NPM, CARGO = f"{OURS}/pip.conf", f"{OURS}/npmrc", ".cargo/config.toml"
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")

_installed: dict[Path, PackageSettings] = {}


def install_settings(settings: PackageSettings, folder: Folder) -> dict[str, str]:
    """Bring the files up to date, and return the variables that name them. A project's own .npmrc still comes first."""
    home = folder.state / "sandbox/home"
    if _installed.get(home) is not settings or not (home / PIP).exists():
        home.mkdir(0o700, parents=True, exist_ok=True)
        for name, text in _files(settings).items():
            # A command may have left a symlink or a folder in the way. It then goes without the file.
            with suppress(OSError), open_folder(real(home), real(home) / Path(name).parent, create=True) as parent:
                replace_file(parent, Path(name).name, text.encode(errors="replace"), mode=None)
        _installed[home] = settings
    return {"PIP_CONFIG_FILE": f"{HOME}/{PIP}", "npm_config_globalconfig": f"{HOME}/{NPM}"}


def _files(settings: PackageSettings) -> dict[str, str]:
    # The empty values undo those of /etc/pip.conf, which the sandbox shows.
    pip, npm = {"proxy": "", "extra-index-url": "", **settings.pip}, dict(settings.npm)
    files = {}
    for tool, values, key in (("pip", pip, "cert"), ("npm", npm, "cafile")):
        # The person's file may be hidden in the sandbox, and may hold a private key too.
        if values.get(key) and (found := CERTIFICATE.findall(text_of(Path(values[key]).expanduser()))):
            files[f"{OURS}/{tool}.pem"] = "\n".join(found) + "\n"
            values[key] = f"{HOME}/{OURS}/{tool}.pem"
    files[NPM] = "".join(f"{key}={value}\n" for key, value in npm.items())
    files[PIP] = "[global]\n" + "".join(f"{key} = {value}\n" for key, value in pip.items())
    if settings.cargo:
        lines = (
            f"{table}.{_quoted(name)}.{key} = {_quoted(value)}\n"
            for (table, name, key), value in settings.cargo.items()
        )
        files[CARGO] = "".join(lines)
    return files


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
