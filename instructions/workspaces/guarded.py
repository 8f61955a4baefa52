"""What no tool may reach, whichever workspace it is in."""

import functools
import hashlib
import sys
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from conductor import APPS, home
from conductor.installation.removing import remove_tree
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace

STATE_FOLDER = "workspaces"
STATE_FOLDERS = f"{STATE_FOLDER}/{'[0-9a-f]' * 16}"
"""A glob for every workspace's own folder in the data folder."""

OWN_CODE = (
    *(settings.PACKAGE.parent / name for name in (*APPS, "manage.py")),
    settings.TEMPLATE_FOLDER,
    Path(sys.prefix).resolve(),
)


def hide(folder: Path) -> None:
    """Keep tools out of a folder that holds a token."""
    home.update_json(settings.DATA_FOLDER / home.EXPORTS, {str(folder.resolve()): True})


def remove_abandoned_state() -> None:
    """Delete the undo history and the sandbox's home of each workspace that has been removed."""
    # List the folders before the rows: a workspace that is added meanwhile gets its row first, and so is spared.
    folders = set(settings.DATA_FOLDER.glob(STATE_FOLDERS))
    for folder in folders - {folder_of(workspace).state for workspace in Workspace.objects.all()}:
        remove_tree(folder)


def folder_of(workspace: Workspace) -> Folder:
    exports = home.read_json(settings.DATA_FOLDER / home.EXPORTS)
    # A new one each time, since a Folder remembers what it has found on the disk.
    layout = _layout(settings.DATA_FOLDER, workspace.path, workspace.readable_folders, *exports)
    return replace(layout, passed_variables=tuple(workspace.passed_variables.split()))


def apart_from_other_workspaces(folder: Folder, node: str) -> Folder:
    """The sandbox would otherwise let commands read one that lies in a folder such as /opt or /data."""
    others = map(Path, Workspace.objects.filter(node=node).values_list("path", flat=True))
    return replace(folder, closed=tuple(path for path in others if not path.is_relative_to(folder.root)))


@functools.lru_cache(maxsize=64)
def _layout(data_folder: Path, path: str, readable_folders: str, *exports: str) -> Folder:
    # Named by path, not by key, so that a folder's history is never offered to another folder.
    state = hashlib.sha256(path.encode()).hexdigest()[:16]
    lines = map(str.strip, readable_folders.splitlines())
    return Folder(
        root=Path(path),
        state=data_folder / STATE_FOLDER / state,
        hidden=(data_folder, *map(Path, exports)),
        frozen=OWN_CODE,
        readable=tuple(Path(line).expanduser() for line in lines if line),
    )
