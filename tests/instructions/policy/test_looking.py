import time
from pathlib import Path

import pytest

from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.looking import is_look
from instructions.policy.rules import Effect, Rule

pytestmark = pytest.mark.pure

LOOKS = r"""
pwd
cd src && ls
ls; echo ---; cat a
sed -n 1p f
sed -n '/^class Order/,/^class /p' shop/models.py
sed -n -e '1,20p' -e '90,$p' a
nl -ba a | sed -n '100,140p;200q'
find . -type f | sed 's/.*\.//' | sort | uniq -c | sort -rn
find src -name '*.ts' -exec grep -l useState {} +
find . -name '*.py' -print0 | xargs -0 wc -l
awk -F, '$3 > 100 {n++} END {print n}' orders.csv
for f in src/*.py; do echo "== $f"; head -5 "$f"; done
[ -d node_modules ] && echo installed
echo $PATH
diff <(sort a) <(sort b) 2>/dev/null
git blame -L 10,30 a
git -C api branch -a
git stash list
tar -tzf release.tar.gz
python3 --version
.venv/bin/python -m pip show requests
"""
OTHERS = r"""
echo done
true
pytest
./test
cat a > b
cat a | tee b
ls && rm a
ls $(touch a)
$PAGER a
sed -i s/a/b/ f
sed -ni 1p f
sed -n '1w out' f
sed -n -e 1p -e 'w out' f
sed s/a/b/e f
sed -f script f
awk '{print > "out"}' f
awk 'BEGIN {system("rm a")}'
awk -i inplace 1 f
find . -delete
find . -exec rm {} +
ls | xargs rm
sort -o a a
uniq a b
git branch new
git branch -D old
git stash
git diff --output=a
git config user.name x
tar -xf test.tar
pip install list
until [ -e /tmp/ready ]; do sleep 1; done
PATH=. ls
python3 -c "print(open('a', 'w').write('x'))"
python3 -c "import shutil; print(shutil.rmtree('a'))"
python3 -c "import requests; print(requests.get('http://localhost:8000'))"
node -e "require('fs').writeFileSync('a', '')"
node -e "require('./build.js')"
git tag v1
git branch -u origin/main
git reflog expire --all
git symbolic-ref HEAD refs/heads/a
npm run build
go env -w A=b
gofmt -w .
yq -i .a=1 a.yaml
fd -e pyc -x rm
sqlite3 app.db 'select 1; drop table users'
"""


@pytest.mark.parametrize(("commands", "expected"), [(LOOKS, True), (OTHERS, False)], ids=["looks", "others"])
def test_only_a_command_that_shows_something_and_changes_nothing_is_a_look(commands, expected):
    actions = [Action("conductor", "exec", True, command) for command in commands.strip().splitlines()]
    assert [action.command for action in actions if is_look(action) != expected] == []


def test_a_job_is_no_look():
    assert not is_look(Action("conductor", "jobs/start", True, "tail -f log"))


@pytest.mark.parametrize("name", ["first", "second"])
def test_of_100_model_written_commands_that_only_look_at_most_3_ask(name):
    commands = (Path(__file__).parent / "looks" / f"{name}.txt").read_text().splitlines()
    decisions = {one: decide(Action("conductor", "exec", True, one), [], Circumstances("ask")) for one in commands}
    asking = [command for command, decision in decisions.items() if decision.effect != Effect.ALLOW]
    assert len(decisions) == 100
    assert len(asking) <= 3, asking
    assert all(decision.read_only for command, decision in decisions.items() if command not in asking)


@pytest.mark.parametrize(
    ("command", "rule", "effect"),
    [
        ("make test", Rule(Effect.DENY, "exec", pattern="rm"), Effect.ALLOW),
        ("cat .env vault/a > b", Rule(Effect.ASK, "*", pattern="vault/"), Effect.ALLOW),
        ("cat vault/a", Rule(Effect.DENY, "files/read", pattern="vault/"), Effect.DENY),
        ("make test", Rule(Effect.DENY, "exec", pattern="make"), Effect.DENY),
        ("make test", Rule(Effect.ASK, "exec", pattern="make"), Effect.ASK),
    ],
)
@pytest.mark.parametrize("mode", ["read-only", "ask", "auto"])
def test_only_a_refusal_or_a_rule_about_the_command_stops_a_read_only_one(command, rule, effect, mode):
    decision = decide(Action("conductor", "exec", True, command, read_only=True), [rule], Circumstances(mode))
    assert (decision.effect, decision.read_only, decision.hiding.approved) == (effect, effect != Effect.DENY, ())


@pytest.mark.parametrize("program", ["sed '{}'", "awk '{}'", "git branch {}", "git reflog {}", "sqlite3 a {}", "{}"])
@pytest.mark.parametrize("unit", ["s/a/b/;", "/a", "print ", "--sort -a ", "-a ", "select a ", "a", "1,", " "])
def test_a_long_odd_command_is_judged_quickly(program, unit):
    started = time.process_time()
    is_look(Action("conductor", "exec", True, program.format(unit * (7000 // len(unit)) + r"\;! w")))
    assert time.process_time() - started < 1
