"""Running a program as a user with no privileges, when the tests run as root."""

import os
import shlex
import stat
import subprocess
from pathlib import Path

from tests.support.needs import missing

NOBODY = 65534
UID = NOBODY if os.getuid() == 0 else os.getuid()


def hand_over(folder):
    if os.getuid() == 0:
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", folder], check=True)


def wrapper(*needed):
    """The words to put before a command. It keeps its process id.

    A needed folder may lie in one that only root can enter, such as a Python in /root. The program then gets mounts of
    its own, in which the closed folder holds nothing else. No permission on the machine changes.
    """
    if os.getuid() != 0:
        return []
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    folders = sorted({Path(folder).resolve() for folder in needed})
    behind = {folder: closed for folder in folders if (closed := _first_closed_above(folder))}
    if not behind:
        return drop
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        missing(f"another user cannot enter {', '.join(map(str, set(behind.values())))}, and root may not mount here")
    numbered = {number: shlex.quote(str(folder)) for number, folder in enumerate(behind, 3)}
    steps = [f"exec {number}< {folder}" for number, folder in numbered.items()]
    steps += [f"mount -t tmpfs -o mode=755 none {shlex.quote(str(closed))}" for closed in set(behind.values())]
    for number, folder in numbered.items():
        steps += [f"mkdir -p {folder}", f"mount -c --bind /proc/self/fd/{number} {folder}", f"exec {number}<&-"]
    return ["unshare", "--mount", "sh", "-ec", "; ".join(["umask 022", *steps, 'exec "$@"']), "sh", *drop]


def _first_closed_above(folder):
    return next((above for above in reversed(folder.parents) if not above.stat().st_mode & stat.S_IXOTH), None)
