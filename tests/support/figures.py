"""Measuring and printing, for the benchmarks."""

import re
import statistics
import time
from pathlib import Path


def timed(action):
    """Milliseconds that the action takes."""
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def percentile(samples, rank):
    return statistics.quantiles(samples, n=100)[rank - 1]


def megabytes(process, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def report(name, value, unit, *, at_most=None, at_least=None):
    target = ""
    if at_most is not None:
        target = f"at most {at_most:.2f}: {'met' if value <= at_most else 'MISSED'}"
    elif at_least is not None:
        target = f"at least {at_least:.2f}: {'met' if value >= at_least else 'MISSED'}"
    print(f"\n{name:<70}{value:>9.2f} {unit:<11}{target}", end="")
