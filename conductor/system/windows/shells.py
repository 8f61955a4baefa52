"""Git Bash where it is installed, and otherwise PowerShell or cmd.

A command reaches its shell as a script file, since each of them reads quotes on a command line in its own way.
"""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A script's own exit code says nothing of its last command.
_POWERSHELL = """[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new($false)
$ProgressPreference = 'SilentlyContinue'
{}
if (-not $?) {{ if ($LASTEXITCODE) {{ exit $LASTEXITCODE }} else {{ exit 1 }} }}
"""


@dataclass(frozen=True)
class Shell:
    name: str
    """As a model is told."""
    program: str
    options: tuple[str, ...]
    suffix: str
    frame: str = "{}\n"
    encoding: str = "utf-8"
    newline: str = "\n"

    def script(self, command: str) -> bytes:
        text = self.frame.format(command).replace("\n", self.newline)
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError:
            if self.encoding != "oem":
                raise
        return f"@chcp 65001 >nul\r\n{text}".encode()  # cmd reads each line in the code page that it has by then


@cache
def current() -> Shell:
    if bash := next((path for path in _git_bashes() if path.is_file()), None):
        return Shell("Git Bash", str(bash), (), ".sh")
    options = ("-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File")
    for name, program in (("PowerShell 7", "pwsh.exe"), ("Windows PowerShell 5", "powershell.exe")):
        if found := find(program):
            return Shell(name, found, options, ".ps1", _POWERSHELL, "utf-8-sig")
    cmd = str(Path(os.environ["SYSTEMROOT"], "System32/cmd.exe"))
    frame = "@echo off\n{}\nexit %errorlevel%\n"
    return Shell("cmd (a command runs as a batch file)", cmd, ("/d", "/c", "call"), ".cmd", frame, "oem", "\r\n")


def is_posix() -> bool:
    return current().suffix == ".sh"


def find(program: str, search_path: str | None = None) -> str | None:
    """Unlike `shutil.which`, this never looks in the current folder, where a chat may have written."""
    endings = os.environ.get("PATHEXT", ".EXE").lower().split(os.pathsep)
    names = [program] if Path(program).suffix.lower() in endings else [program + ending for ending in endings]
    entries = os.get_exec_path() if search_path is None else search_path.split(os.pathsep)
    places = (Path(entry, name) for entry in entries for name in names)
    return next((str(place) for place in places if place.is_absolute() and shutil.which(str(place))), None)


def _git_bashes() -> Iterator[Path]:
    """The bash on PATH is often WSL's. This one of Git's puts its Unix programs on PATH."""
    if git := find("git.exe"):
        yield from (folder / "bin/bash.exe" for folder in Path(git).parents[1:3])
    for variable, folder in (("PROGRAMFILES", "Git"), ("LOCALAPPDATA", "Programs/Git")):
        if variable in os.environ:
            yield Path(os.environ[variable], folder, "bin/bash.exe")
