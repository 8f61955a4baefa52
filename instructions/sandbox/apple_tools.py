"""Apple's developer tools, reached without the shims in /usr/bin.

The shims for git, make, cc and python3 keep a cache in the person's own temp folder, and print errors in a sandbox that
hides it. Showing it is no way out: `mktemp` would then prefer it to $TMPDIR.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

XCODE_SELECT = "/usr/bin/xcode-select"
XCRUN = "/usr/bin/xcrun"
SHIMS = "/usr/bin"
# Xcode keeps its compilers apart. The Command Line Tools have only the second folder.
PROGRAM_FOLDERS = ("Toolchains/XcodeDefault.xctoolchain/usr/bin", "usr/bin")
ANSWER_SECONDS = 30


def developer_folder() -> Path | None:
    return _ask(XCODE_SELECT, "--print-path")


def variables(env: dict[str, str]) -> dict[str, str]:
    """What comes before the shims on PATH, such as Homebrew, still comes first."""
    entries = env["PATH"].split(os.pathsep)
    if SHIMS not in entries or not (developer := developer_folder()):
        return {}
    at = entries.index(SHIMS)
    entries[at:at] = [str(developer / name) for name in PROGRAM_FOLDERS if (developer / name).is_dir()]
    # A shim would also have told the compiler where the system's headers are.
    sdk = env.get("SDKROOT") or _ask(XCRUN, "--sdk", "macosx", "--show-sdk-path")
    return {"PATH": os.pathsep.join(entries)} | ({"SDKROOT": str(sdk)} if sdk else {})


@cache
def _ask(*command: str) -> Path | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=ANSWER_SECONDS, cwd="/"
        )
    except (OSError, subprocess.SubprocessError):  # the tools are not installed
        return None
    return Path(os.fsdecode(done.stdout).strip())
