"""What a host asks, and the request that it becomes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hosts.driver.attachments import Selection, choose_files, sendable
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
    exclude: Sequence[str] = ()
    council: bool = False
    """Ask several chats. `platform` and `thread` then list them, with commas."""
    review: bool = False


def files_for(question: Question, identity: Identity) -> Selection:
    return choose_files(question.files, identity.workspace_root or identity.cwd, question.exclude)


def request_for(question: Question, identity: Identity, link: Link) -> Json:
    """The body of a new round, council or cycle, without its idempotency key."""
    if not question.task.strip():
        raise ClientError("bad_input", "The task is empty. Say what to ask the chat.")
    if question.role == "":
        raise ClientError("bad_input", "The role's name is empty. `conductor role` lists the roles.")
    if question.thread == "":
        raise ClientError("bad_input", "The thread's name is empty. Leave it out to start a new thread.")
    folder = identity.workspace_root or identity.cwd
    if question.review and not question.council:
        raise ClientError("bad_input", "Only a council has a review. Ask for both.")
    if question.council and (question.role or question.model):
        raise ClientError("bad_input", "A council takes neither a role nor a model. List its sites as the platform.")
    selection = files_for(question, identity)
    attachments = sendable(selection)
    link.left_out = selection.describe_left_out()
    if link.left_out:
        link.ui.notify(link.left_out)
    workspaces = link.get("/status")["workspaces"]
    workspace = question.workspace
    if question.look and not workspace:
        workspace = _workspace_around(folder, workspaces, identity)
    own_thread = None if question.role else identity.thread  # a role chooses its thread
    fields: Json = {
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
    if question.council:
        members = {"platforms": _listed(question.platform), "threads": _listed(question.thread)}
        fields |= {"platform": None, "thread": None, "review": question.review, **members}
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


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def _workspace_around(folder: Path, workspaces: list[Json], identity: Identity) -> str:
    around = [workspace for workspace in workspaces if folder.is_relative_to(workspace["path"])]
    if not around:
        root = identity.workspace_root or identity.repository_root or folder
        raise ClientError("bad_input", f"{folder} is in no workspace. Add one: conductor workspace add {root}")
    return str(max(around, key=lambda workspace: len(workspace["path"]))["name"])
