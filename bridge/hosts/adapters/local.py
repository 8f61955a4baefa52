"""The two ports that are the same for every host on this machine: `Identity` and `Persistence`."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bridge.hosts.ports import Identity, Json, Persistence
from conductor import home
from conductor.client import ClientError
from conductor.system import private

KEPT_SECONDS = 30 * 24 * 3600


@dataclass
class Place:
    name: str
    thread: str | None
    cwd: Path
    workspace_root: Path | None
    repository_root: Path | None


def identify(name: str, *, thread: str | None = None, workspace_root: Path | None = None) -> Identity:
    try:
        cwd = Path.cwd()
    except FileNotFoundError:
        raise ClientError("bad_input", "The current folder no longer exists. Change to another.") from None
    repository = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), None)
    return Place(name, thread, cwd, workspace_root, repository)


class Files(Persistence):
    """A file for each key, so that processes never overwrite each other. No tool can reach the data folder."""

    def __init__(self, host: str) -> None:
        self._root = home.data_folder() / "hosts" / host

    @property
    def root(self) -> Path:
        with self._writing():
            private.make_folder(home.data_folder())
            self._root.mkdir(parents=True, exist_ok=True)
        return self._root

    def load(self, key: str) -> Json:
        return home.read_json(self._path(key))

    def save(self, key: str, value: Json) -> None:
        with self._writing():
            if value:
                home.write_private(self._path(key), json.dumps(value))
            else:
                self._path(key).unlink(missing_ok=True)
        for path in self.root.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                    path.unlink()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ClientError("storage", f"Cannot write in {self._root}: {error.strerror}.") from error

    def _path(self, key: str) -> Path:
        return self.root / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
