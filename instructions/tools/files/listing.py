"""files/list: what is in a folder."""

import stat

from pydantic import Field

from conductor.text.counting import counted, describe_size
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, Uses, tool
from instructions.tools.files.access import explained
from instructions.tools.files.selecting import refuse_glob_as_path
from instructions.tools.files.walking import Walk, WalkedPath, compile_glob, show_path

NOTES_CHARACTERS = 400


class ListParams(Params):
    path: str = Field(".", description="The folder, relative to the workspace.")
    depth: int | None = Field(None, ge=1, description="How many levels to show. By default, as many as fit.")
    glob: str | None = Field(None, min_length=1, max_length=200, description="Show only files like this, as in *.py.")
    ignored: bool = Field(False, description="Also show installed packages and what .gitignore excludes.")
    offset: int = Field(0, ge=0, description="How many entries to skip, to go on with a listing that was cut.")


@tool("files/list", risk=Risk.READ, example="@conductor::files/list::src", main="path", uses=Uses(lists=("path",)))
def list_files(params: ListParams, step: StepContext) -> Result:
    """List a folder and those below it, with sizes, leaving out installed packages and what .gitignore excludes."""
    real = step.folder.resolve(params.path)
    refuse_glob_as_path(step.folder, params.path)
    glob = compile_glob(params.glob) if params.glob else None
    walk = Walk(step, real, depth=params.depth, ignored=params.ignored)
    lines: dict[str, str] = {}
    notes = []
    room, seen = step.page_characters - NOTES_CHARACTERS, 0
    with explained(step.folder, params.path):
        if not stat.S_ISDIR(real.stat().st_mode):
            raise ToolError(f"{params.path} is a file, not a folder. Use files/read to see its content.")
        for entry in walk:
            if glob and (stat.S_ISDIR(entry.mode) or not walk.selects(glob, entry)):
                continue
            seen += 1
            if seen <= params.offset:
                continue
            line = _describe(entry)
            room -= len(line) + 1
            if room < 0 and lines:
                notes.append(
                    f"[Cut after {seen - 1} entries, at depth {entry.depth}. List a subfolder, give a glob, "
                    f'or repeat the call with "offset": {seen - 1}.]'
                )
                break
            lines[entry.path] = line
    if walk.ignored:
        notes.append(f'[{counted(walk.ignored, "ignored path")} left out. "ignored": true shows them.]')
    shown = [lines[path] for path in sorted(lines, key=lambda path: path.split("/"))]
    return Result("\n".join([*(shown or ["No files."]), *notes, *walk.gaps()]))


def _describe(entry: WalkedPath) -> str:
    name = show_path(entry.path)
    if stat.S_ISDIR(entry.mode):
        return f"{name}/"
    if stat.S_ISREG(entry.mode):
        return f"{name} ({describe_size(entry.size_bytes)})"
    return f"{name} ({'symlink' if stat.S_ISLNK(entry.mode) else 'special file'})"
