import shutil
import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rules import Effect, Rule

BASH = shutil.which("bash")
PIECES = [
    *("mark", " mark ", "; mark", "\nmark\n", "$(mark)", "`mark`", "echo ", "a", "é", " ", "\t", "\n", "\r", "\\\n"),
    *(";", "&&", "|", '"', "'", "\\", "#", "$", "$(", "(", ")", "`", "{ ", "; }", "${a#", "}", "$'", " == ", "eval "),
    *("<<E\n", "<<'E'\n", "<<-E\n", "\nE\n", "<<<", "2>&1", "a=", "[[ ", " ]]", "time "),
]
PLACES = ["echo %s", 'echo "%s"', "echo '%s'", "echo <<E\n%s\nE", "echo <<'E'\n%s\nE", "echo ${a:-%s}", "echo #%s"]


@pytest.fixture(scope="module")
def runs_mark(tmp_path_factory):
    """Runs a command in real bash, where `mark` is the only program."""
    folder = tmp_path_factory.mktemp("bash")
    (folder / "mark").write_text(f"#!/bin/sh\n: > '{folder}/ran'\n")
    (folder / "mark").chmod(0o755)

    def run(command):
        (folder / "ran").unlink(missing_ok=True)
        subprocess.run([BASH, "-c", command], env={"PATH": str(folder)}, cwd=folder, input=b"", capture_output=True)
        return (folder / "ran").exists()

    assert run("echo $(mark)")
    return run


@pytest.mark.slow
@pytest.mark.skipif(BASH is None, reason="bash is not installed")
@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(
    st.sampled_from(PLACES), st.lists(st.sampled_from(PIECES), max_size=4), st.sampled_from(PIECES[:6]), st.randoms()
)
def test_bash_never_runs_a_denied_program_in_a_command_that_policy_allows(runs_mark, place, pieces, mark, random):
    command = place % "".join(random.sample([*pieces, mark], len(pieces) + 1))
    rules = [Rule(Effect.DENY, "exec", pattern="mark")]
    assume(decide(Action("conductor", "exec", True, command), rules, Circumstances("auto")).effect == Effect.ALLOW)
    assert not runs_mark(command)
