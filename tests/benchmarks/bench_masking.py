"""What masking by name finds among planted secrets, and what it masks in packages that hold none."""

import os
import sysconfig
from pathlib import Path

from conductor.masking.patterns import find_secrets
from tests.support.figures import report
from tests.support.planted_secrets import planted

PACKAGES = {
    "site-packages": Path(sysconfig.get_path("purelib")),
    "node_modules": Path(__file__).parents[1] / "node_modules",
}
MOST_BYTES = 2**20


def texts(root):
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            if (
                not path.is_symlink()
                and 0 < path.stat().st_size <= MOST_BYTES
                and b"\0" not in (data := path.read_bytes())
            ):
                yield path, data.decode(errors="replace")


def test_false_masks():
    """Every mask counts as false, also one on a sample password. SHOW_MASKS=1 prints them."""
    counts = {}
    for name, root in PACKAGES.items():
        files = masked = 0
        for path, text in texts(root):
            spans = find_secrets(text)
            files, masked = files + 1, masked + bool(spans)
            for start, end, _ in spans if os.environ.get("SHOW_MASKS") else ():
                print(f"\nMASK {path.relative_to(root)}: {text[max(start - 60, 0) : end][:160]!r}", end="")
        counts[name] = (masked, files)
    counts["both"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    for name, (masked, files) in counts.items():
        report(f"Files with a mask in {name}, {masked:,} of {files:,}", 100 * masked / files, "%", at_most=1)


def test_hits():
    for kind, cases in planted().items():
        hits = sum(
            any(
                start <= text.index(secret) and text.index(secret) + len(secret) <= end
                for start, end, _ in find_secrets(text)
            )
            for text, secret in cases
        )
        report(f"Planted {kind} that are masked, {hits:,} of {len(cases):,}", 100 * hits / len(cases), "%")
