from datetime import timedelta

import pytest

from instructions.pipeline.rewrites import rewrites_of

WRITERS = """\
sed -i.bak -e s/a/b/ src/a.py
cd src && perl -pi -e s/a/b/ *.py
find . -name '*.py' -exec sed -i s/a/b/ {} +
grep -rl a . | xargs sed -i s/a/b/
for f in src/*; do sed -i s/a/b/ $f; done
echo x >> src/a.py
cp other/a.py src
black .
python -m black src
uv run ruff format
ruff check --fix src
npx prettier --write src/a.py
npm run format
git checkout main
git checkout -- src/a.py
git stash pop
patch -p1 < fix.diff
""".splitlines()
OTHERS = """\
sleep 3
pytest src/a.py
make test > $LOG
touch src/a.py; chmod +x src/a.py
sed -n p src/a.py
sed -i s/a/b/ src/b.py
cp b.py src
cp src/a.py b.py
black --check .
ruff check src
cd web && prettier --write .
git status
git checkout -b topic
git checkout -- src/b.py
""".splitlines()


@pytest.mark.parametrize("command", WRITERS + OTHERS)
def test_a_command_explains_only_what_it_is_told_to_write(tmp_path, command):
    (tmp_path / "src").mkdir()
    assert rewrites_of(command, ".", str(tmp_path)).explain("src/a.py", timedelta(0)) == (command in WRITERS)


@pytest.mark.parametrize(
    ("command", "ended", "own"),
    [("black .", True, True), ("black . && pytest", True, False), ("ruff check --fix --watch", False, False)],
)
def test_a_late_change_is_explained_only_by_a_command_that_did_nothing_else(command, ended, own):
    assert rewrites_of(command, ".", "/w").explain("a.py", timedelta(minutes=1), ended=ended) == own


LATE = [
    "python fix.py",
    "./fmt",
    "npx codemod",
    "pytest && black .",
    "sleep 9; sed -i s/a/b/ a.py",
    "cargo clippy --fix",
]
NEVER_LATE = [
    "sleep 9",
    "uv run pytest",
    "npm test > log",
    "black . && pytest",
    "sleep 9; sed -i s/a/b/ b.py",
    "git log",
]


@pytest.mark.parametrize("command", LATE + NEVER_LATE)
def test_a_script_or_a_writer_that_had_to_wait_may_explain_a_late_change(command):
    assert rewrites_of(command, ".", "/w").may_explain("a.py") == (command in LATE)
