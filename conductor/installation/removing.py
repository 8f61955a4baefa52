"""Deleting folders that a sandboxed command may have left in any state."""

from pathlib import Path

from conductor.system import folders


def remove_tree(path: Path) -> bool:
    """Delete a file or a folder, following no link. Return whether it is gone."""
    folders.remove_path(path)
    return not (path.is_symlink() or path.exists())
