"""Deleting folders in which commands have written."""

import subprocess
from pathlib import Path


def remove_tree(path: Path) -> bool:
    """Delete a file or a folder, following no link. Return whether it is gone.

    `shutil.rmtree` gives up at a read-only folder, as Go's cache has them, and at one that is nested a thousand deep.
    """
    unlock = ["find", str(path), "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
    for command in (unlock, ["rm", "-rf", str(path)]):
        subprocess.run(command, capture_output=True, check=False)
    return not (path.is_symlink() or path.exists())
