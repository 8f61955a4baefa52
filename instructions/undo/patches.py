"""Changes as a patch that `git apply` takes. Git makes it from the store alone, and never sees the workspace."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from conductor.system import programs
from instructions.undo import versions
from instructions.undo.store import CheckpointError, Damaged, Store
from instructions.undo.versions import Difference, Version

MAX_PATCHED_BYTES = 64 * 2**20
MAX_BINARY_BYTES = 4 * 2**20
"""Of those. Nobody reads a binary patch, and git takes about 80 ms to make each MiB of one."""
GIT_SECONDS = 60
NO_GIT = "A diff needs git, which was not found. Install it (apt install git, or xcode-select --install on macOS)."


def make_patch(store: Store, differences: Sequence[Difference]) -> tuple[str, list[str]]:
    """Return the patch, and the paths that it leaves out because they were never captured or are too large."""
    texts: list[Difference] = []
    binaries: list[Difference] = []
    omitted, room, binary_room = [], MAX_PATCHED_BYTES, MAX_BINARY_BYTES
    for each in sorted(differences, key=lambda each: each.old.size + each.new.size):
        sides = [side for side in (each.old, each.new) if side.exists]
        size = sum(side.size for side in sides if is_stored(side))
        room -= size
        if room >= 0 and all(map(is_stored, sides)):
            with suppress(Damaged):
                if all(is_text(store.get(side.blob)) for side in sides):
                    texts.append(each)
                    continue
                if (binary_room := binary_room - size) >= 0:
                    binaries.append(each)
                    continue
        omitted.append(each.path)
    # A patch travels as JSON text, so content that is not UTF-8 goes in git's binary form.
    parts = [_diff(store, some, rule) for some, rule in ((texts, "* diff"), (binaries, "* -diff")) if some]
    return b"".join(parts).decode(errors="replace"), sorted(omitted)


def is_stored(version: Version) -> bool:
    return bool(version.blob) and not version.is_folder and version.size <= versions.MAX_FILE_BYTES


def is_text(content: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return "\0" not in content.decode()
    return False


def _diff(store: Store, differences: list[Difference], attributes: str) -> bytes:
    program = store.folder.find_program("git")
    if program is None:
        raise CheckpointError(NO_GIT)
    with tempfile.TemporaryDirectory(dir=store.path) as name:
        scratch = Path(name)
        for folder in ("refs", "info", "objects/info"):
            (scratch / folder).mkdir(parents=True)
        (scratch / "HEAD").write_bytes(b"ref: refs/heads/unused\n")
        (scratch / "config").write_bytes(b"[core]\nbare = true\nprotectNTFS = false\nprotectHFS = false\n")
        (scratch / "info/attributes").write_bytes(f"{attributes}\n".encode())
        (scratch / "objects/info/alternates").write_bytes(b"../../objects\n")
        environment = {"GIT_DIR": name, "HOME": name, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}

        def git(*arguments: str, feed: bytes = b"") -> bytes:
            try:
                return subprocess.run(
                    [program, *arguments],
                    input=feed,
                    capture_output=True,
                    check=True,
                    cwd=scratch,
                    env=environment | programs.NEEDED_VARIABLES,
                    timeout=GIT_SECONDS,
                ).stdout
            except subprocess.SubprocessError as error:
                raise CheckpointError(f"git could not make the diff ({type(error).__name__}).") from error

        def tree(files: dict[str, Version]) -> str:
            (scratch / "index").unlink(missing_ok=True)
            records = (f"{one.git_mode} {one.blob}\t{path}\0" for path, one in sorted(files.items()) if one.exists)
            git("update-index", "--add", "--replace", "-z", "--index-info", feed=os.fsencode("".join(records)))
            return git("write-tree").decode().strip()

        before = tree({each.path: each.old for each in differences})
        after = tree({each.path: each.new for each in differences})
        return git("diff-tree", "-r", "--patch", "--binary", "--find-renames", before, after)
