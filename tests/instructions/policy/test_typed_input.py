from dataclasses import replace

import pytest

from instructions.policy.actions import Action, Typing
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rules import Effect, Rule

pytestmark = pytest.mark.pure

ALLOW, ASK, DENY = Effect.ALLOW, Effect.ASK, Effect.DENY
RULES = [
    Rule(DENY, "exec", pattern="touch"),
    Rule(DENY, "exec", pattern="git push"),
    Rule(DENY, "jobs/start", pattern="npm run deploy"),
    Rule(DENY, "files/read", pattern="secrets/**"),
    Rule(DENY, "files/write", pattern="/api/uv.lock"),
]


def judge(*inputs, job="bash", rules=RULES, mode="auto", allowed=False, sandboxed=True, **facts):
    """The effect for the last input, once the others have been typed."""
    start = Action("conductor", "jobs/start", True, job, terminal=True, **facts)
    typing = Typing(1, start, "".join(inputs[:-1]), inputs[-1], allowed, ("secrets/**",))
    action = replace(start, tool="jobs/input", command=typing.line, terminal=False, typing=typing)
    return decide(action, rules, Circumstances(mode, "/home/ann/app", sandboxed)).effect


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize(
    "inputs",
    [
        ["touch m\n"],
        ["touch m"],
        ["ls\nls; touch m\n"],
        ["tou", "ch m\n"],
        ["ls\ngit", " ", "push\n"],
        ["tou\\\n", "ch m\n"],
        ["toux\x7fch m\n"],
        ["toux", "\x08", "ch m\n"],
        ["echo \x15touch m\n"],
        ["echo ", "\x17touch m\n"],
        ["echo ", "\x03", "touch m\n"],
        ["tou\x04ch m\n"],
        ["\x1b[200~touch m\x1b[201~\n"],
        ["read line\n", "echo '\ntouch m\n'\n"],
        ["npm run deploy\n"],
        ["cat secrets/plan.txt\n"],
        ["cd api\n", "ls\n", "echo > uv.lock\n"],
    ],
    ids=repr,
)
def test_a_denied_command_cannot_be_typed(inputs, allowed):
    assert judge(*inputs, allowed=allowed) == DENY
    assert judge(*inputs, allowed=allowed, rules=[]) == ALLOW


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize(
    "inputs",
    [
        ["ouch m\x01t\n"],
        ["ouch m\x01", "t\n"],
        ["\x1b[A", "\n"],
        ["touc\t m\n"],
        ["echo touch m\n", "!!:1-$\n"],
        ["echo m\n", "^echo^touch\n"],
        ["X=touch\n", "$X m\n"],
        ["alias t=touch\n"],
        ["PROMPT_COMMAND='touch m'\n"],
        ["stty erase x\n"],
        ["echo 'unclosed\n"],
        ["echo touch m |\n"],
    ],
    ids=repr,
)
def test_what_a_shell_may_turn_into_a_denied_command_asks(inputs, allowed):
    assert judge(*inputs, allowed=allowed) == ASK
    assert judge(*inputs, allowed=allowed, rules=[]) == ALLOW


@pytest.mark.parametrize(
    ("job", "inputs"),
    [
        ("bash", ["echo touch\n"]),
        ("bash", ["tou\n", "ch m\n"]),
        ("bash", ["git\n", "push\n"]),
        ("bash", ["echo ", "touch m\n"]),
        ("bash", ["echo > uv.lock\n"]),
        ("bash --norc -i", ["sleep 9\n", "\x03"]),
        ("./install.sh", ["y\n"]),
        ("./install.sh", ["\n"]),
        ("python -m pdb app.py", ["p total(items)[0], self.key\n", "!total = 1\n"]),
        ("cd api && uv run pytest --pdb", ["pp {k: v for k, v in vars().items()}\n"]),
        ("node", ["Object.keys(process.env).map(x => x.length)\n"]),
    ],
)
def test_everyday_input_runs_beside_deny_rules(job, inputs):
    assert [judge(*inputs[:count], job=job) for count in range(1, len(inputs) + 1)] == [ALLOW] * len(inputs)


def test_a_shell_that_an_interpreter_starts_is_still_read():
    assert judge("tou", "ch m\n", job="python3") == DENY
    assert judge("ouch m\x01t\n", job="python3") == ASK


@pytest.mark.parametrize(
    ("facts", "effects"),
    [
        pytest.param({}, (DENY, ASK, ALLOW), id="by the mode"),
        pytest.param({"allowed": True}, (DENY, ALLOW, ALLOW), id="allowed for this job"),
        pytest.param({"rules": [Rule(ALLOW, "jobs/input")]}, (DENY, ALLOW, ALLOW), id="allowed by a rule"),
        pytest.param({"rules": [Rule(ALLOW, "jobs/start"), Rule(ALLOW, "exec")]}, (DENY, ASK, ALLOW), id="other rules"),
        pytest.param({"rules": [Rule(DENY, "jobs/input")], "allowed": True}, (DENY,) * 3, id="denied by a rule"),
        pytest.param({"rules": [Rule(DENY, "exec")], "allowed": True}, (DENY,) * 3, id="all commands denied"),
        pytest.param({"rules": [Rule(DENY, "exec", pattern="bash")], "allowed": True}, (DENY,) * 3, id="job denied"),
        pytest.param({"network": True}, (DENY, ASK, ASK), id="the job has the network"),
        pytest.param({"unsandboxed": True, "rules": [Rule(ALLOW, "jobs/input")]}, (DENY, ASK, ASK), id="no sandbox"),
        pytest.param({"sandboxed": False}, (DENY, ASK, ASK), id="no sandbox works"),
        pytest.param({"job": "python app.py .env"}, (DENY, ASK, ASK), id="the job may read a secret"),
        pytest.param({"job": "psql", "rules": [Rule(ASK, "exec", pattern="psql")]}, (DENY, ASK, ASK), id="job held"),
        pytest.param({"network": True, "allowed": True}, (DENY, ALLOW, ALLOW), id="the person allowed even that"),
    ],
)
def test_input_is_a_change_that_can_do_all_that_its_job_can(facts, effects):
    assert tuple(judge("ls\n", mode=mode, **facts) for mode in ("read-only", "ask", "auto")) == effects


@pytest.mark.parametrize(
    ("command", "terminal", "effect"),
    [("bash", True, ALLOW), ("bash", False, ASK), ("cat steps | bash", True, ASK), ("zsh", True, ASK)],
)
def test_a_shell_on_a_terminal_starts_unasked_since_its_input_is_judged(command, terminal, effect):
    start = Action("conductor", "jobs/start", True, command, terminal=terminal)
    assert decide(start, RULES, Circumstances("auto")).effect == effect
