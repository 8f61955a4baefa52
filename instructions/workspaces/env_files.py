"""Learning the secret values in a workspace's .env files, so that results mask them wherever they appear."""

import functools
import io
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dotenv.parser import parse_stream

from conductor.masking import known_values
from conductor.masking.patterns import find_secrets
from conductor.masking.variables import secrets_in
from conductor.runtime import processes
from conductor.text.encodings import NotText, detect_encoding
from instructions.workspaces.descriptors import open_file
from instructions.workspaces.models import Workspace

# This runs around every step, so it looks only where such files are kept, as in apps/web/.env.
DEEPEST = 3
MOST_FOLDERS = 500
MOST_FILES = 100
MOST_BYTES = 256 * 2**10
# Some file systems keep times in whole seconds, so two changes this close together can get the same time.
SETTLING_SECONDS = 2

_ENV_FILE = re.compile(r"\.env(?:[._-].*)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars", re.IGNORECASE)
_SAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist|defaults|schema)(?:\.|$)", re.IGNORECASE)
_NOT_THE_PROJECT = re.compile(r"\.(?!devcontainer$|config$).*|node_modules|venv|vendor|target|__pycache__")


def learn_secrets(workspace: Workspace) -> None:
    """Call it before masking text that came from the workspace. Only the workspace's own node has its files."""
    if workspace.node != processes.current_node():
        return
    root = Path(workspace.path)
    values: list[str] = []
    for _, path in zip(range(MOST_FILES), _env_files(workspace.path), strict=False):
        # A symlink is followed only within the workspace, and `open_file` raises ValueError for any other.
        with suppress(OSError, ValueError), open_file(root, Path(os.path.realpath(path))) as file:
            values += secrets_of(file.read(MOST_BYTES))
    known_values.learn(workspace.path, values)


def learn_every_workspaces_secrets() -> None:
    for workspace in Workspace.objects.filter(node=processes.current_node()):
        learn_secrets(workspace)


@functools.lru_cache(maxsize=256)
def secrets_of(data: bytes) -> tuple[str, ...]:
    try:
        text = detect_encoding(data).show(data)
    except NotText:
        return ()
    variables = [(line.key, line.value) for line in parse_stream(io.StringIO(text)) if line.key and line.value]
    # These include what the parser skips: lines that are commented out, or that it cannot read.
    by_pattern = (text[start:end] for start, end, _ in find_secrets(text))
    return tuple(sorted(secrets_in(variables, also=by_pattern)))


def _env_files(root: str) -> Iterator[str]:
    """The nearest first."""
    waiting = deque([(root, 0)])
    for _ in range(MOST_FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        with suppress(OSError):
            changed_at = os.lstat(folder).st_ctime
            is_settled = time.time() - changed_at > SETTLING_SECONDS
            files, folders = _remembered_entries(folder, changed_at) if is_settled else _entries(folder)
            yield from files
            if depth < DEEPEST:
                waiting.extend((inner, depth + 1) for inner in folders)


@functools.lru_cache(maxsize=8 * MOST_FOLDERS)
def _remembered_entries(folder: str, changed_at: float) -> tuple[list[str], list[str]]:
    return _entries(folder)


def _entries(folder: str) -> tuple[list[str], list[str]]:
    """The folder's .env files, and the folders in it that may hold more."""
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not _NOT_THE_PROJECT.fullmatch(entry.name):
                    folders.append(entry.path)
            elif _ENV_FILE.fullmatch(entry.name) and not _SAMPLE.search(entry.name):
                files.append(entry.path)
    return sorted(files), sorted(folders)[:MOST_FOLDERS]
