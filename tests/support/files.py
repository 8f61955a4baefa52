"""A workspace on disk, and the file tools called on it."""

import os
from dataclasses import dataclass

import instructions.tools.files  # noqa: F401
from instructions.tools.base import TOOLS, StepContext
from instructions.workspaces.folder import Folder

TOKEN = "ghp_" + "R7kq2Zx9Lm4Tb8Wc1Yd6Vf3Hn5Js0Pa2Ue7G"


@dataclass
class Disk:
    folder: Folder

    @classmethod
    def under(cls, base):
        """`private` is hidden, `installed` is frozen, and the workspace has a neighbour named `outside`."""
        root = base.resolve() / "workspace"
        root.mkdir()
        (root.parent / "outside").mkdir()
        return cls(Folder(root, root.parent / "state", hidden=(root / "private",), frozen=(root / "installed",)))

    @property
    def root(self):
        return self.folder.root

    @property
    def outside(self):
        return self.root.parent / "outside"

    def put(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def get(self, name):
        return (self.root / name).read_bytes()

    def state(self):
        """Every path, with its mode and its bytes or link target."""
        return {
            self.folder.relative(path): (
                path.lstat().st_mode,
                os.fspath(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes(),
            )
            for path in self.root.rglob("*")
        }

    def run(self, name, step=None, **params):
        tool = TOOLS[f"files/{name}"]
        return tool.run(tool.params(**params), StepContext(self.folder, **(step or {})))

    def preview(self, name, pending=None, **params):
        tool = TOOLS[f"files/{name}"]
        return tool.preview(tool.params(**params), self.folder, pending or {})
