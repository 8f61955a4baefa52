"""Deleting folders that a sandboxed command may have left in any state."""

import subprocess
from pathlib import Path


def remove_tree(path: Path) -> bool:
    """Delete a file or a folder, following no link. Return whether it is gone.

    `shutil.rmtree` gives up at read-only folders, such as those in Go's cache, and at very deep nesting.
    """
    unlock = ["find", str(path), "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
    for command in (unlock, ["rm", "-rf", str(path)]):
        subprocess.run(command, capture_output=True, check=False)
    return not (path.is_symlink() or path.exists())
