"""What no tool may reach, whichever workspace it is in."""

import hashlib
import sys
from pathlib import Path

from django.conf import settings

from conductor import home
from conductor.cli import APPS
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace

STATE_FOLDER = "workspaces"

OWN_CODE = (
    *(settings.PACKAGE.parent / name for name in (*APPS, "manage.py")),
    settings.TEMPLATE_FOLDER,
    Path(sys.prefix).resolve(),
)


def hide(folder: Path) -> None:
    """Keep tools out of a folder that holds a token."""
    home.update_json(settings.DATA_FOLDER / home.EXPORTS, {str(folder.resolve()): True})


def folder_of(workspace: Workspace) -> Folder:
    exports = map(Path, home.read_json(settings.DATA_FOLDER / home.EXPORTS))
    # Named by path, not by key, so that a folder's history is never offered to another folder.
    state = hashlib.sha256(workspace.path.encode()).hexdigest()[:16]
    lines = map(str.strip, workspace.readable_folders.splitlines())
    return Folder(
        root=Path(workspace.path),
        state=settings.DATA_FOLDER / STATE_FOLDER / state,
        hidden=(settings.DATA_FOLDER, *exports),
        frozen=OWN_CODE,
        readable=tuple(Path(line).expanduser() for line in lines if line),
    )
