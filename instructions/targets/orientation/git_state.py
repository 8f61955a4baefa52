"""The branch, the uncommitted files and the last commits.

A repository's settings can name programs for git to run. Each kind that these commands reach is switched off, and
where there is a sandbox, git also runs inside it with the workspace read-only.
"""

import os
import shlex
import threading

from conductor.system import shells
from instructions.sandbox import commands, environment
from instructions.sandbox.probe import probe
from instructions.sandbox.processes import CannotRun
from instructions.targets.orientation.access import Access

TIMEOUT_SECONDS = 5
MOST_FILES = 20
COMMIT_CHARACTERS = 100

# The variables stop the fetch that a partial clone makes for a missing object. A filter may have any name, so each
# one that is set is emptied. A git too old for --config-env (2.31) fails, and so runs none either.
_SETUP = """
export GIT_ALLOW_PROTOCOL=none GIT_NO_LAZY_FETCH=1 GIT_OPTIONAL_LOCKS=0 NOTHING= LC_ALL=C
set -- {git} --no-pager -c core.fsmonitor= -c core.hooksPath=/dev/null -c core.quotePath=false -c color.status=false
while IFS= read -r key; do
  if [ -n "$key" ]; then set -- "$@" "--config-env=$key=NOTHING"; fi
done <<END
$({git} config --name-only --get-regexp '^filter[.]')
END
exec 2>/dev/null
[ "$("$@" rev-parse --is-inside-work-tree)" = true ] || exit 1
"$@" -c status.relativePaths=true status --short --branch --no-renames --ignore-submodules=all -unormal -- . || exit 1
"""
_LOG = """"$@" log -3 --no-show-signature --no-color --format='commit %h %s' || true"""


def git_state(access: Access) -> list[str]:
    """Lines as `git status --short --branch` prints them, with the commits. Empty if git cannot or may not say."""
    root, git = access.folder.root, environment.program("git")
    in_repository = any(os.path.lexists(folder / ".git") for folder in (root, *root.parents))
    if not (git and shells.is_posix() and in_repository and access.may_run("git status")):
        return []
    script = _SETUP.format(git=shlex.quote(git)) + (_LOG if access.may_run("git log") else "")
    command = commands.Command(script, access.folder, root, read_only=probe().available)
    try:
        ran = commands.run(command, TIMEOUT_SECONDS, threading.Event())
    except CannotRun:
        return []
    if ran.exit_code != 0 or not (lines := ran.output.text().splitlines()):
        return []
    branch, *rest = lines
    commits = [line for line in rest if line.startswith("commit ")]
    files = [line for line in rest if line not in commits and access.may_name(line[3:].strip('"').rstrip("/"))]
    more = [f"and {len(files) - MOST_FILES:,} more"] if files[MOST_FILES:] else []
    return [branch if rest != commits else f"{branch} (clean)", *map(_shortened, commits), *files[:MOST_FILES], *more]


def _shortened(line: str) -> str:
    """Cut between words, since masking would not recognise half of a secret."""
    return line if len(line) <= COMMIT_CHARACTERS else f"{line[:COMMIT_CHARACTERS].rpartition(' ')[0]} …"
