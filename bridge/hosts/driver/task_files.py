"""Reading a file of tasks, and writing the answers to a folder."""

import json
import tomllib
from pathlib import Path
from typing import Any

from bridge.hosts.ports import Json
from conductor.client import ClientError
from conductor.text.encodings import NotText, decode_text

# The server takes 4 MiB of tasks, which is up to four times as much in UTF-32.
MOST_BYTES = 16 * 2**20
# A file's name has 255 bytes, and a task's 100 characters may be 400.
STEM_BYTES = 240


def read_tasks(path: Path, role: str | None) -> list[Json]:
    """`role` is for the tasks that name none, unless the file has a `role` of its own."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise _bad(f"{path} is too large. The tasks of one file may be 4 MiB in all.")
        content = _parse(decode_text(data).replace("\r\n", "\n").replace("\r", "\n"), path)
    except OSError as error:
        raise _bad(f"Cannot read {path}: {error.strerror}.") from error
    except NotText as error:
        raise _bad(f"{path} is not text: {error}") from error
    except (ValueError, RecursionError) as error:
        raise _bad(f"{path} is not valid {path.suffix[1:].upper()}: {error}") from error
    if isinstance(content, dict):
        if unknown := sorted(set(content) - {"tasks", "role"}):
            raise _bad(f"{path} has {unknown[0]!r} at its top, where only `tasks` and `role` belong.")
        role = content.get("role") or role
        content = content.get("tasks")
    if not (isinstance(content, list) and content):
        raise _bad(f"{path} holds no list of tasks.")
    return [_task(entry, role, f"Task {number} of {path}") for number, entry in enumerate(content, 1)]


def write_answer(folder: Path, task: Json) -> Path:
    """A file that holds anything else is never replaced: the answer then gets a name with a number in it."""
    stem = Path(task["name"] or task["id"][:8]).name.encode()[:STEM_BYTES].decode(errors="ignore")
    text = task["reply"].removesuffix("\n").encode() + b"\n"
    path, number = folder / f"{stem}.md", 1
    try:
        while path.is_symlink() or (path.exists() and not (path.is_file() and path.read_bytes() == text)):
            path = folder / f"{stem}-{(number := number + 1)}.md"
        path.write_bytes(text)
    except OSError as error:
        raise _bad(f"Cannot write {path}: {error.strerror}.") from error
    return path


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _bad(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _parse(text: str, path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".toml":
        return tomllib.loads(text)
    if suffix == ".json":
        return json.loads(text)
    if suffix in (".yaml", ".yml", ".csv", ".tsv"):
        raise _bad(f"A {suffix} file is not read. Use .toml, .json, .jsonl, or .txt with a task on each line.")
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if suffix in (".jsonl", ".ndjson"):
        return [_parse_line(line, f"Line {number} of {path}") for number, line in lines.items()]
    return list(lines.values())


def _parse_line(line: str, place: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise _bad(f"{place} is not valid JSON: {error.msg}, at column {error.colno}.") from error


def _task(entry: object, role: str | None, place: str) -> Json:
    task = {"task": entry} if isinstance(entry, str) else entry
    if not isinstance(task, dict):
        raise _bad(f"{place} is neither a text nor an object with `task`.")
    if not (task.get("role") or role):
        raise _bad(f"{place} names no role. Give it one, or pass --role.")
    after = task.get("after")
    task = task | {"role": task.get("role") or role, "after": [after] if isinstance(after, str) else after}
    try:
        json.dumps(task)
    except TypeError:
        raise _bad(f"{place} has a date or a time. Put it in quotes.") from None
    return task


def _bad(message: str) -> ClientError:
    return ClientError("bad_input", message)
