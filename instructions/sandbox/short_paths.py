"""A short name for a temp folder on macOS, where a socket's whole path must fit in 104 bytes.

The name is a symlink, so the files stay in the data folder, where they are measured and purged.
"""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from conductor.system import private

PARENT = Path("/private/tmp")


def shorten(folder: Path) -> Path:
    """Return `folder` itself if the place for the links cannot be had, as when another user has taken it."""
    if sys.platform == "win32":
        raise NotImplementedError
    links = PARENT / f"conductor-{os.getuid()}"
    link = links / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    with suppress(OSError):
        links.mkdir(mode=0o700, exist_ok=True)
        if links.is_symlink() or not private.is_ours(links) or private.opening(links):
            return folder
        for old in links.iterdir():
            if not old.exists():
                old.unlink(missing_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(folder)
        if link.readlink() == folder:
            return link
    return folder
