"""Telling the lines of a patch apart, to show it to a person."""

from collections.abc import Iterator


def classify(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind: header, hunk, added, removed or same. Inside a hunk, `+++` is just an added line."""
    part = "header"
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            part = "header"
        elif line.startswith("@@"):
            part = "hunks"
        elif part == "header" and line == "GIT binary patch":
            part = "binary"
            yield "header", "Binary, or not UTF-8: only the saved patch holds this change."
        if part == "header" and not line.startswith("index "):
            yield "header", line
        elif part == "hunks":
            yield {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same"), line
