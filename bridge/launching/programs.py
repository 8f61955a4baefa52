"""Which browsers there are, and finding one on this machine."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from conductor.errors import Refusal

PROFILES = "browsers"
VERSION_SECONDS = 20


@dataclass(frozen=True)
class Make:
    """A brand of browser, and the names under which it is installed."""

    name: str
    commands: tuple[str, ...] = ()
    flatpak: str = ""
    macos: str = ""
    """Its name in an Applications folder."""
    windows: str = ""
    """Its path in a folder for programs."""


FIREFOX = Make("Firefox", ("firefox", "firefox-esr"), "org.mozilla.firefox", "Firefox", "Mozilla Firefox/firefox.exe")
MAKES = (
    Make(
        "Chrome",
        ("google-chrome", "google-chrome-stable"),
        "com.google.Chrome",
        "Google Chrome",
        "Google/Chrome/Application/chrome.exe",
    ),
    Make(
        "Edge",
        ("microsoft-edge", "microsoft-edge-stable"),
        "com.microsoft.Edge",
        "Microsoft Edge",
        "Microsoft/Edge/Application/msedge.exe",
    ),
    Make(
        "Chromium",
        ("chromium", "chromium-browser"),
        "org.chromium.Chromium",
        "Chromium",
        "Chromium/Application/chrome.exe",
    ),
    Make(
        "Brave",
        ("brave-browser", "brave"),
        "com.brave.Browser",
        "Brave Browser",
        "BraveSoftware/Brave-Browser/Application/brave.exe",
    ),
    FIREFOX,
)


@dataclass(frozen=True)
class Program:
    make: Make
    path: Path

    @property
    def profile(self) -> Path:
        """A Snap or a Flatpak cannot reach the data folder, so its profile is in the folder that it may write."""
        if snap := self._snap():
            return Path.home() / "snap" / snap / "common/conductor-profile"
        if self.path.name == self.make.flatpak:
            return Path.home() / ".var/app" / self.make.flatpak / "conductor-profile"
        return settings.DATA_FOLDER / PROFILES / self.make.name.lower()

    def _snap(self) -> str:
        if self.path.resolve().name == "snap":
            return self.path.name
        # Ubuntu's /usr/bin/firefox and /usr/bin/chromium-browser are scripts that start the Snap.
        with self.path.open("rb") as file:
            named = re.search(rb"(?s)\A#!.*?/snap/bin/([\w-]+)", file.read(8192))
        return named[1].decode() if named else ""


def find(executable: str | None) -> Program:
    """The one that is named, or else the first installed. One that already has a profile is preferred."""
    if executable:
        if not (path := shutil.which(str(Path(executable).expanduser()))):
            raise Refusal("no_browser", f"{executable} is not a program. Give --executable a browser's path.")
        return Program(_make_of(Path(path)), Path(path).absolute())
    installed = [Program(make, Path(path)) for make in MAKES for path in map(shutil.which, _places(make)) if path]
    if not installed:
        raise Refusal(
            "no_browser",
            "No Chrome, Edge, Chromium, Brave or Firefox was found. Install one, or name it with --executable.",
        )
    return next((program for program in installed if program.profile.exists()), installed[0])


def _places(make: Make) -> Iterator[str]:
    yield from make.commands
    for folder in (Path("/var/lib"), Path.home() / ".local/share"):
        yield f"{folder}/flatpak/exports/bin/{make.flatpak}"
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield f"{folder}/{make.macos}.app/Contents/MacOS/{'firefox' if make is FIREFOX else make.macos}"
    for programs in filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"))):
        yield str(Path(programs, make.windows))


def _make_of(path: Path) -> Make:
    """Ask a script or a renamed copy what it is. An unknown make is assumed to be based on Chromium."""
    if known := next((make for make in MAKES if path.name in (*make.commands, make.flatpak, make.macos)), None):
        return known
    if path.suffix.lower() == ".exe":  # asked for its version, it would open a window
        return next((make for make in MAKES if Path(make.windows).name == path.name.lower()), Make(path.stem))
    try:
        asked = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=VERSION_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else "it does not answer --version"
        raise Refusal("no_browser", f"{path} cannot be used as a browser ({cause}).") from error
    return next((make for make in MAKES if make.name.encode() in asked.stdout), Make(path.name))
