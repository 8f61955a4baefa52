"""A server of the doctor's own, whose data and workspace are in a folder that is deleted afterwards."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conductor import home
from conductor.client import Client
from conductor.installation.removing import remove_tree
from conductor.masking.redaction import redact
from conductor.system import programs
from instructions.workspaces.variables import is_conductors

START_SECONDS = 120
STEP_SECONDS = 60
STOP_SECONDS = 15
QUOTED_CHARACTERS = 400
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
"""Commands find it by its name, which needs no quoting in any shell."""
SERVE = ("-P", "-c", "from conductor.cli import main; main()", "serve", "--quiet", "--port=0", "--mode=auto")


class TrialFailed(Exception):
    """Its text is what the server or one of the doctor's own commands printed."""


@dataclass(frozen=True)
class Outcome:
    message_id: int
    succeeded: bool
    text: str


class ScratchServer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # With spaces, as a Mac's data folder has.
        self.data, self.workspace = folder / "trial data", folder / "trial project"
        self.workspace.mkdir()

    @contextmanager
    def running(self) -> Iterator[None]:
        env = {name: value for name, value in os.environ.items() if not is_conductors(name)} | {
            "CONDUCTOR_HOME": str(self.data),
            "CONDUCTOR_SANDBOX": os.environ.get("CONDUCTOR_SANDBOX", ""),
            "PATH": os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()]),
        }
        printed = self.folder / "printed"
        with printed.open("wb") as output:
            command = [sys.executable, *SERVE, f"--workspace={self.workspace}"]
            process = programs.Tree(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + START_SECONDS
            while b"is serving on" not in printed.read_bytes():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise TrialFailed(printed.read_text(errors="replace") or "It printed nothing.")
                time.sleep(0.05)
            yield
        finally:
            process.terminate_all()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill_all()
            process.wait()

    def client(self, scope: str) -> Client:
        return Client(home.read_json(self.data / home.SERVER)["url"], home.read_json(self.data / home.TOKENS)[scope])

    def send(self, tool: str, **params: Any) -> Outcome:
        """Run one instruction as a chat would, and approve it if it asks."""
        text = f"```baa\n@conductor::{tool}::{json.dumps(params)}\n```"
        body = {"platform": "cli", "assistant_message_id": uuid.uuid4().hex, "raw_text": text}
        message = self.client("api").post("/messages", body, wait=STEP_SECONDS)
        if message["state"] == "waiting":
            self.client("operator").post(f"/consents/{message['instructions'][0]['consent_id']}/grant")
            message = self.client("api").get(f"/messages/{message['id']}", wait=STEP_SECONDS, through_consent=True)
        if not (message["reply"] and message["instructions"]):
            raise TrialFailed(message["reply"] or f"There was no result in {STEP_SECONDS} s.")
        step = message["instructions"][0]
        return Outcome(message["id"], step["state"] == "succeeded", step["result"] or step["error"] or "")

    def quote(self, text: str) -> str:
        """The end of it on one line, with no path that names the person."""
        for place, name in ((self.folder, "SCRATCH"), (Path.home(), "HOME")):
            text = text.replace(str(place), name) if place.name else text
        return " ".join(redact(text).split())[-QUOTED_CHARACTERS:]


@contextmanager
def scratch_server() -> Iterator[ScratchServer]:
    """It has not been started yet."""
    folder = Path(tempfile.mkdtemp(prefix="conductor-doctor-")).resolve()
    try:
        yield ScratchServer(folder)
    finally:
        remove_tree(folder)
