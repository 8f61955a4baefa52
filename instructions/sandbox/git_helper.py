"""The server's side of git.sh, which lets git set an upstream and pass over hidden files in the sandbox."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from conductor.installation.removing import remove_tree
from conductor.system import folders
from instructions.policy import globs
from instructions.policy.hiding import Secrecy
from instructions.sandbox import git_changes, private_home, repositories
from instructions.sandbox.hidden_paths import Hidden
from instructions.sandbox.layout import holds
from instructions.workspaces.descriptors import open_file, open_folder, replace_file
from instructions.workspaces.folder import Folder

SCRIPT = Path(__file__).with_name("git.sh").read_bytes()
MARKS = "conductor-marks"
"""In a git folder, it lists the files that git.sh has marked and not yet unmarked."""
MOST_BYTES = 2**20


class GitHelper:
    """It serves one command, through a folder that the two share."""

    def __init__(self, folder: Folder, found: repositories.Repositories, hidden: Hidden) -> None:
        self.found = found
        self.areas = (folder.root, *found.writable)
        self.place = private_home.scratch(folder)
        (self.place / "bin").mkdir()
        (self.place / "bin/git").write_bytes(SCRIPT)
        (self.place / "bin/git").chmod(0o700)
        for top in found.checkouts:
            if names := [str(path.relative_to(top)) for path in hidden.paths if holds(top, path)]:
                # No folder of a work tree can have this name, so the lists of nested ones never meet.
                (lists := Path(f"{self.place}/hidden{top}/.git")).mkdir(parents=True)
                (lists / "paths").write_bytes(os.fsencode("\0".join(names)))
                # `git status` must list all that `git add -A` would then add, and that sees likely secrets.
                ignored = (name for name in names if hidden.secrecy.get(top / name) is not Secrecy.LIKELY_SECRET)
                patterns = (globs.exactly(name).replace("\n", "?") for name in ignored)
                (lists / "ignore").write_bytes(os.fsencode("".join(f"\n{pattern}" for pattern in patterns)))

    def answer(self) -> None:
        """Deal with the changes of settings that are waiting."""
        with suppress(OSError), open_folder(self.place, self.place) as shared:
            for name in folders.names(shared):
                stem, _, kind = name.partition(".")
                if kind == "request":
                    refusal = self._take(stem)
                    folders.unlink(shared, name)
                    replace_file(shared, f"{stem}.answer", os.fsencode(refusal), mode=0o600)

    def _take(self, stem: str) -> str:
        try:
            git, before, after = (self._read(f"{stem}.{kind}") for kind in ("request", "before", "after"))
            area = next((area for area in self.areas if holds(area, Path(git))), None)
            if not area or Path(git) not in self.found.git_folders:
                raise git_changes.Refused("it is not this workspace's repository")
            git_changes.take_over(area, Path(git), before, after)
        except (git_changes.Refused, OSError) as error:
            return f"error: could not write config file: {error}"
        return ""

    def _read(self, name: str) -> str:
        with open_file(self.place, self.place / name) as file:
            return os.fsdecode(file.read(MOST_BYTES))

    def unmarking_command(self) -> str:
        """What takes off the marks of a git that was killed. Empty if there are none."""
        tops = [top for top, git in self.found.checkouts.items() if os.path.lexists(git / MARKS)]
        return "; ".join(f"git -C {shlex.quote(str(top))} add" for top in tops)

    def close(self) -> None:
        with suppress(RecursionError):
            shutil.rmtree(self.place, ignore_errors=True)
        if self.place.exists():
            remove_tree(self.place)
