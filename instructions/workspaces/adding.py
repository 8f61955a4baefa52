"""Choosing, checking and registering workspaces."""

import itertools
from pathlib import Path

from django.conf import settings

from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Invalid
from conductor.runtime.tasks import SERVER_NODE
from conductor.runtime.transitions import record_change
from instructions.workspaces.guarded import OWN_CODE
from instructions.workspaces.models import Workspace, mode_set

FALLBACK = "conductor-workspace"


def default_folder() -> Path:
    """The current folder, unless working there would expose the home folder or Conductor itself."""
    here, home = Path.cwd().resolve(), Path.home().resolve()
    exposed = any(place.is_relative_to(here) for place in (home, *OWN_CODE))
    if not exposed and not any(here.is_relative_to(place) for place in (settings.DATA_FOLDER, *OWN_CODE[:-1])):
        return here
    (home / FALLBACK).mkdir(exist_ok=True)
    return home / FALLBACK


def check_folder(path: str | Path) -> Path:
    """Return the folder's real path, or say why it cannot be a workspace."""
    folder = Path(path).expanduser().resolve()
    if not str(folder).isprintable():
        raise Invalid("bad_workspace", "That folder's path has characters that cannot be shown. Rename it.")
    if not folder.is_dir():
        raise Invalid("bad_workspace", f"{folder} is not a folder. Make it first, or name another.")
    if folder in (Path(folder.anchor), Path.home().resolve()):
        raise Invalid("bad_workspace", f"{folder} is too wide for a workspace. Name a project's folder inside it.")
    if folder.is_relative_to(settings.DATA_FOLDER):
        raise Invalid("bad_workspace", f"{folder} is in Conductor's data folder. Name a project's folder instead.")
    return folder


@atomic
def add_workspace(
    path: str | Path, mode: str | None = None, *, actor: str, default: bool = False, node: str = SERVER_NODE
) -> Workspace:
    """Register a folder, or update its workspace if it has one. Without `mode`, an existing mode is kept."""
    folder = check_folder(path)
    lock_name("workspaces")
    workspace = Workspace.objects.filter(node=node, path=str(folder)).first()
    if workspace is None:
        name = folder.name[:120] if node == SERVER_NODE else f"{node}:{folder.name[:120]}"
        workspace = Workspace(name=_free_name(name), path=str(folder), node=node)
    workspace.mode = mode or workspace.mode
    if default:
        Workspace.objects.filter(is_default=True).update(is_default=False)
        workspace.is_default = True
    workspace.save()
    record_change("workspace.set", workspace, actor=actor, mode=workspace.mode)
    mode_set()
    return workspace


def find_workspace(name: str | None) -> Workspace:
    """The workspace of this name, or the default one."""
    workspaces = Workspace.objects.filter(node=SERVER_NODE)
    if workspace := (workspaces.filter(name=name) if name else workspaces.filter(is_default=True)).first():
        return workspace
    names = ", ".join(workspaces.order_by("name").values_list("name", flat=True)) or "none"
    missing = f"There is no workspace named {name}" if name else "There is no default workspace"
    raise Invalid("unknown_workspace", f"{missing}. Known: {names}. `conductor workspace add DIR` adds one.")


def _free_name(wanted: str) -> str:
    taken = set(Workspace.objects.values_list("name", flat=True))
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
