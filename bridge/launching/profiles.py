"""The lasting profile of a browser that Conductor starts. It holds the person's sign-ins."""

import contextlib
import hashlib
import json
import re
from pathlib import Path

import psutil

from bridge.launching.programs import FIREFOX, Program
from conductor.errors import Conflict
from conductor.system import paths, private
from instructions.workspaces.guarded import hide

FIREFOX_PREFERENCES = {
    # A debugging port would otherwise bring the settings for tests, which switch off Safe Browsing and updates.
    "remote.prefs.recommended": False,
    # Firefox removes a temporary add-on as it closes. What the add-on has stored must outlast that.
    "extensions.webextensions.keepStorageOnUninstall": True,
    "extensions.webextensions.keepUuidOnUninstall": True,
    "browser.shell.checkDefaultBrowser": False,
    "browser.aboutwelcome.enabled": False,
}


def prepare(program: Program, extension: Path) -> None:
    profile = program.profile
    if _is_open(profile):
        raise in_use(program)
    hide(profile)
    profile.mkdir(parents=True, exist_ok=True)
    private.close_to_others(profile)
    if program.make is FIREFOX:
        _set_preferences(profile / "user.js")
    elif not (preferences := profile / "Default/Preferences").exists():
        preferences.parent.mkdir(exist_ok=True)
        preferences.write_text(json.dumps({"extensions": {"pinned_extensions": [chromium_id(extension)]}}))


def in_use(program: Program) -> Conflict:
    return Conflict(
        "profile_locked",
        f"Conductor's {program.make.name} profile is locked, since it is already open. Use that window, or close it "
        f"first. The profile is {program.profile}.",
    )


def chromium_id(extension: Path) -> str:
    """Chromium names an unpacked extension after its folder."""
    digest = hashlib.sha256(paths.native_bytes(extension.resolve())).hexdigest()[:32]
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digest)


def _is_open(profile: Path) -> bool:
    """Each browser's lock is a link that ends in its process id. After a crash that may be another program's."""
    for name in ("SingletonLock", "lock"):
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            owner = psutil.Process(int(re.split(r"[-+]", str((profile / name).readlink()))[-1]))
            if str(profile) in " ".join(owner.cmdline()):
                return True
    # On Windows it is a file that the browser keeps others from writing.
    for name in ("lockfile", "parent.lock"):
        try:
            (profile / name).open("r+b").close()
        except OSError as error:
            if isinstance(error, PermissionError) and (profile / name).is_file():
                return True
    return False


def _set_preferences(file: Path) -> None:
    """Append those that are missing, so that the person's own lines stay."""
    text = file.read_text(errors="replace") if file.exists() else ""
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items())
    with file.open("a") as appending:
        appending.writelines(f"\n{line}\n" for line in lines if line not in text)
