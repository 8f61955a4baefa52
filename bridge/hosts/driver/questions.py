"""What a host asks, and the request that it becomes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hosts.driver.attachments import read_attachments
from bridge.hosts.driver.link import RETRY_SECONDS, Link
from bridge.hosts.ports import Identity, Json
from conductor.client import ClientError

NO_BROWSER = (
    "No browser is connected. Open the browser that has Conductor's extension; "
    "`conductor extension --help` says how to get it."
)
# An extension needs a moment to find a server that has just started.
BROWSER_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Question:
    task: str
    thread: str | None = None
    platform: str | None = None
    model: str | None = None
    context: str | None = None
    files: Sequence[str] = ()
    workspace: str | None = None
    look: bool = False
    """Let the chat look at the workspace that the host is in."""
    idempotency_key: str | None = None
    role: str | None = None


def request_for(question: Question, identity: Identity, link: Link) -> Json:
    """The body of a new round or cycle, without its idempotency key."""
    if not question.task.strip():
        raise ClientError("bad_input", "The task is empty. Say what to ask the chat.")
    if question.role == "":
        raise ClientError("bad_input", "The role's name is empty. `conductor role` lists the roles.")
    if question.thread == "":
        raise ClientError("bad_input", "The thread's name is empty. Leave it out to start a new thread.")
    folder = identity.workspace_root or identity.cwd
    attachments = read_attachments(question.files, folder)
    workspaces = link.get("/status")["workspaces"]
    workspace = question.workspace
    if question.look and not workspace:
        workspace = _workspace_around(folder, workspaces, identity)
    own_thread = None if question.role else identity.thread  # a role chooses its thread
    fields = {
        "task": question.task,
        "thread": own_thread if question.thread is None else question.thread,
        "role": question.role,
        "platform": question.platform,
        "model": question.model,
        "context": question.context,
        "attachments": attachments,
        "host": identity.name,
        "folder": str(folder),
        "workspace": workspace,
    }
    return {name: value for name, value in fields.items() if value is not None}


def require_browser(link: Link) -> None:
    """Fail if no browser connects soon. A round queued now would be sent at some later time, unexpectedly."""
    give_up_at = time.monotonic() + min(BROWSER_GRACE_SECONDS, link.seconds_left)
    told = False
    while not link.get("/status")["browsers"]:
        if time.monotonic() >= give_up_at:
            raise ClientError("no_browser", f"{NO_BROWSER} Nothing was asked.")
        if not told:
            link.ui.status("No browser is connected. Giving one a moment.")
            told = True
        link.check()
        time.sleep(RETRY_SECONDS)


def _workspace_around(folder: Path, workspaces: list[Json], identity: Identity) -> str:
    around = [workspace for workspace in workspaces if folder.is_relative_to(workspace["path"])]
    if not around:
        root = identity.workspace_root or identity.repository_root or folder
        raise ClientError("bad_input", f"{folder} is in no workspace. Add one: conductor workspace add {root}")
    return str(max(around, key=lambda workspace: len(workspace["path"]))["name"])
