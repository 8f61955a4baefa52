"""A workspace as the file system sees it, and the one way to turn a model's path into a real one."""

from dataclasses import dataclass
from pathlib import Path


class PathRefused(Exception):
    """A path that tools may not use. The text is written for the model."""


@dataclass(frozen=True)
class Folder:
    root: Path
    """The workspace, with symlinks resolved."""
    state: Path
    """Conductor's private folder for this workspace, inside the data folder. It may not exist yet."""
    hidden: tuple[Path, ...] = ()
    """Never read or written, even inside `root`: the data folder and paired extensions."""
    frozen: tuple[Path, ...] = ()
    """Never written, even inside `root`: Conductor's own code and its Python environment."""
    readable: tuple[Path, ...] = ()
    """Folders outside `root` that the operator lets commands read."""

    def resolve(self, path: str, *, writing: bool = False) -> Path:
        """Return the real location of `path`, or raise PathRefused."""
        real = (self.root / path).resolve()
        if not real.is_relative_to(self.root):
            raise PathRefused(f"{path} is outside the workspace. Use a path inside {self.root}.")
        return real
