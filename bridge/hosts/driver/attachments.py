"""Local files as attachments."""

import base64
import glob
import mimetypes
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bridge.hosts.ports import Json
from conductor.client import ClientError

# The server's limit, checked here so that a careless glob is not read into memory first.
TOTAL_BYTES = 20 * 2**20


def read_attachments(patterns: Sequence[str], cwd: Path) -> list[Json]:
    """Each carries its real path, so that a symbolic link cannot hide from the person what they approve."""
    try:
        paths = list(dict.fromkeys(path.resolve() for pattern in patterns for path in _matches(pattern, cwd)))
        if (size := sum(path.stat().st_size for path in paths)) > TOTAL_BYTES:
            raise _bad(f"These files hold {size / 2**20:.1f} MiB, and an ask takes {TOTAL_BYTES // 2**20} MiB at most.")
        uses = Counter(path.name for path in paths)
        return [
            {
                "name": path.name if uses[path.name] == 1 else _distinct_name(path, paths),
                "media_type": mimetypes.guess_type(path.name)[0] or "application/octet-stream",
                "data": base64.b64encode(path.read_bytes()).decode(),
                "path": str(path),
            }
            for path in paths
        ]
    except OSError as error:
        raise _bad(f"Cannot read {error.filename}: {error.strerror}.") from error


def _matches(pattern: str, cwd: Path) -> list[Path]:
    if not pattern or "\0" in pattern:
        raise _bad(f"{pattern!r} is not a file's name.")
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 (Path's raises for a name such as `~notes`)
    # A name such as `[id].tsx` is that file, when there is one.
    if (exact := cwd / expanded).is_file():
        return [exact]
    if exact.is_dir():
        raise _bad(f"{pattern} is a folder. Name its files, as in '{pattern.rstrip('/')}/**/*.py'.")
    names = sorted(glob.glob(expanded, root_dir=cwd, recursive=True))  # noqa: PTH207 (Path's takes hidden files too)
    if found := [cwd / name for name in names if (cwd / name).is_file()]:
        return found
    raise _bad(f"No file matches {pattern} in {cwd}.")


def _distinct_name(path: Path, paths: Sequence[Path]) -> str:
    shared = os.path.commonpath([other for other in paths if other.name == path.name])
    return "__".join(path.relative_to(shared).parts)


def _bad(message: str) -> ClientError:
    return ClientError("bad_input", message)
