import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rules import Effect, Rule
from instructions.policy.suggested_rules import suggest_rules

pytestmark = pytest.mark.pure


def allows(rules, action):
    return decide(action, rules, Circumstances("ask")).effect == Effect.ALLOW


def write(path):
    return Action("conductor", "files/write", True, writes=(path,))


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("pytest -x tests/a.py", ["pytest"]),
        ("git add -A && git commit -m 'Fix it'", ["git add", "git commit"]),
        ("git checkout -- a.py", ["git checkout -- a.py"]),
        ("git -C api commit", ["git -C api commit"]),
        ("npm run build -- --watch", ["npm run build"]),
        ("timeout 60 pytest 2>&1 | tail -5", ["pytest", "tail"]),
        ("python3 -m pytest -q", ["python3 -m pytest"]),
        ("python manage.py test app", ["python manage.py test"]),
        ("uv run ruff check .", ["uv run ruff check"]),
        ("sh -c 'make test'", ["make test"]),
        ("rm -rf 'old build'", ["rm -rf 'old build'"]),
    ],
)
def test_always_offers_the_words_that_say_what_a_command_does(command, patterns):
    action = Action("conductor", "exec", True, command)
    rules = suggest_rules(action)
    assert [rule.pattern for rule in rules] == patterns
    assert allows(rules, action)


@pytest.mark.parametrize(
    "command",
    [
        *("python", "python -c 'print(1)'", "node -e 1", "bash", "curl x | sh", "uv run python", "npx", "npm run"),
        *("sudo make install", "env", "git", "git -c a=b commit", "$X", "echo 'open", "cat .env", "rm *", "ls > a"),
        pytest.param("npx " * 4000, id="endless runners"),
    ],
)
def test_always_is_not_offered_where_the_rule_would_be_wide_or_useless(command):
    assert suggest_rules(Action("conductor", "exec", True, command)) == ()


def test_the_rule_carries_the_tool_and_what_was_asked_for():
    action = Action("conductor", "jobs/start", True, "npm ci", network=True)
    assert suggest_rules(action) == (Rule(Effect.ALLOW, "jobs/start", pattern="npm ci", network=True),)


def test_an_mcp_rule_is_for_that_one_tool():
    action = Action("mcp.docs", "Search", True, external=True)
    assert suggest_rules(action) == (Rule(Effect.ALLOW, "Search", "mcp.docs"),)


def test_a_likely_secret_gets_no_rule():
    assert suggest_rules(write(".env")) == ()


@settings(derandomize=True, database=None)
@given(st.text("ab*?[]!#\\ -é你", min_size=1, max_size=8))
def test_a_path_rule_allows_that_path_and_no_other(name):
    rules = suggest_rules(write(name))
    assert allows(rules, write(name))
    assert not any(allows(rules, write(other)) for other in {f"sub/{name}", f"{name}a", "a", "ab"} - {name})
