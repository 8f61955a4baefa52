"""Finding the lines that match a pattern, in a process that can be ended.

The matcher is given text on standard input and never a path. So rg and the fallback see the same files in the same
encodings, and neither can be led out of the workspace.
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from instructions.tools.base import StepContext, ToolError

SEARCHING_SECONDS = 30
MAX_HITS = 5000

# Prints what `rg --line-number --column` does. The alarm ends a runaway match even if the server was killed.
FALLBACK = """
import itertools, re, signal, sys
signal.alarm(int(sys.argv[1]))
pattern = re.compile(bytes.fromhex(sys.argv[3]).decode())
lines = sys.stdin.buffer.read().decode().split("\\n")[:-1]
hits = ((number, found) for number, found in enumerate(map(pattern.search, lines), 1) if found)
for number, found in itertools.islice(hits, int(sys.argv[2])):
    print(f"{number}:{len(found.string[: found.start()].encode()) + 1}:")
"""
# Syntax that rg accepts with another meaning: string anchors, word edges, set operations, possessive repeats.
READ_OTHERWISE_BY_RG = re.compile(r"\\[A<>]|\\b\{|\[[^]]*(?:\[|&&|--|~~)|[*+?}]\+|\(\?[a-z]*x")


class Matcher:
    def __init__(self, pattern: str, step: StepContext, *, literal: bool, ignore_case: bool) -> None:
        if "\n" in pattern or "\0" in pattern:
            raise ToolError("A pattern is matched against one line at a time, so it cannot hold a newline or NUL.")
        if literal:
            pattern = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", pattern)
        pattern = f"(?i){pattern}" if ignore_case else pattern
        _check(pattern)
        self.stop = step.stop
        self.deadline = time.monotonic() + SEARCHING_SECONDS
        limits = [str(SEARCHING_SECONDS + 5), str(MAX_HITS)]
        self.commands = [[sys.executable, "-I", "-S", "-c", FALLBACK, *limits, pattern.encode().hex()]]
        if (rg := step.folder.find_program("rg")) and not READ_OTHERWISE_BY_RG.search(pattern):
            options = ["--no-config", "--text", "--encoding=none", "--line-number", "--column", "--max-columns=1"]
            self.commands.insert(0, [rg, *options, f"--max-count={MAX_HITS}", f"--regexp={pattern}", "-"])

    def find(self, text: str) -> list[tuple[int, int]]:
        """Return the line index and byte column of each match, at most MAX_HITS, in text that ends with a newline."""
        status, output = self._run(self.commands[0], text.encode())
        if status not in (0, 1) and len(self.commands) > 1:
            # rg has no look-around or backreferences.
            del self.commands[0]
            return self.find(text)
        if status not in (0, 1) or (status == 1 and len(self.commands) == 1):
            raise ToolError("The search ended unexpectedly. Try a simpler pattern or a narrower path.")
        hits = re.findall(rb"^(\d+):(?:(\d+):)?", output, re.MULTILINE)
        return [(int(line) - 1, int(column or 1) - 1) for line, column in hits]

    def _run(self, command: list[str], data: bytes) -> tuple[int, bytes]:
        with tempfile.TemporaryFile() as source:
            source.write(data)
            source.seek(0)
            with subprocess.Popen(
                command, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd="/"
            ) as process:
                while not self.stop.is_set() and time.monotonic() < self.deadline:
                    with suppress(subprocess.TimeoutExpired):
                        output = process.communicate(timeout=0.1)[0]
                        return process.returncode, output
                process.kill()
        if self.stop.is_set():
            raise ToolError("The search was cancelled.")
        raise ToolError(
            f"The search was stopped after {SEARCHING_SECONDS} s. Narrow the path, or simplify the pattern: "
            "nested repeats such as (a+)+ can take forever."
        )


def _check(pattern: str) -> None:
    if re.search(r"\[:[a-z]+:\]", pattern.replace("\\[", "")):
        raise ToolError("Classes such as [:alpha:] are not supported. Use \\w, \\d, \\s or a range such as [a-z].")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ToolError(
            f'The pattern is not a valid regular expression: {error}. To find it as plain text, add "literal": true.'
        ) from None
