"""How a project's tests seem to be run, going by the files at its top. Nothing is run to find out."""

import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from instructions.sandbox.environment import search_path
from instructions.targets.orientation.access import Access, Unreadable

MOST_COMMANDS = 3
# A file, what it must hold, and the command that this suggests.
SIGNS = (
    ("Makefile", r"^test *:(?!=)", "make test"),
    ("justfile", r"^test\b.*:", "just test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pom.xml", "", "mvn test"),
    ("gradlew", "", "./gradlew test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("composer.json", "phpunit", "vendor/bin/phpunit"),
    ("CMakeLists.txt", r"enable_testing|include\(CTest", "ctest"),
)
PYTHON_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements.txt")
LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_TEST_RECIPE = re.compile(r"^test *:.*\n((?:\t.*\n?)+)", re.MULTILINE)
# Only known runners count, since a recipe's first word may as well be the shell's own.
_RUNNER = re.compile(r"^\t[@-]*(tox|nox|pytest|coverage|python|poetry|uv|hatch|pdm|pipenv|docker)(?!\S)", re.MULTILINE)


def likely_test_commands(access: Access) -> list[str]:
    """Each in backticks. One that cannot start here comes last and says why, since trying it would cost a turn."""
    names = _names_in(access, ".")
    found = [
        command
        for name, sign, command in SIGNS
        if name in names and (not sign or re.search(sign, _text_of(access, name), re.MULTILINE))
    ]
    found += [*_for_node(access, names), *_for_python(access, names)]
    missing = {command: _missing_program(access, command) for command in found}
    return [
        f"`{command}` (but {missing[command]} is not on the PATH)" if missing[command] else f"`{command}`"
        for command in sorted(found, key=lambda command: bool(missing[command]))[:MOST_COMMANDS]
    ]


def _missing_program(access: Access, command: str) -> str:
    programs = [command.partition(" ")[0]]
    if command == "make test":
        makefile = _text_of(access, "Makefile")
        if (recipe := _TEST_RECIPE.search(makefile)) and not re.search(r"\bPATH\b", makefile):
            programs += _RUNNER.findall(recipe[1])
    return next((name for name in programs if "/" not in name and not shutil.which(name, path=search_path())), "")


def _for_node(access: Access, names: set[str]) -> Iterator[str]:
    # `npm init` writes a test script that only prints an error.
    if re.search(r'"test"\s*:\s*"(?!echo )', _text_of(access, "package.json")):
        yield f"{next((runner for lock, runner in LOCK_FILES.items() if lock in names), 'npm')} test"


def _for_python(access: Access, names: set[str]) -> Iterator[str]:
    own = (f"{folder}/bin/python" for folder in (".venv", "venv") if "python" in _names_in(access, f"{folder}/bin"))
    python = next(own, "python3")
    inside = {folder: _names_in(access, folder) for folder in (".", "tests", "test")}
    configured = any("pytest" in _text_of(access, name) for name in PYTHON_SETTINGS if name in names)
    if configured or any("conftest.py" in found for found in inside.values()):
        yield f"{python} -m pytest -q"
    elif "manage.py" in names:
        yield f"{python} manage.py test"
    else:
        tests = ((folder, name) for folder, found in inside.items() for name in sorted(found))
        for folder, name in tests:
            if re.fullmatch(r"test.*\.py", name):
                plain = "unittest" in _text_of(access, f"{folder}/{name}")
                yield f"{python} -m {f'unittest discover -s {folder}' if plain else 'pytest -q'}"
                return


def _names_in(access: Access, path: str) -> set[str]:
    """Ignored files count here, since a virtual environment is one."""
    return {name for name in access.listing(path) if access.may_name(posixpath.normpath(f"{path}/{name}"))}


def _text_of(access: Access, path: str) -> str:
    with suppress(Unreadable):
        return access.read(path)
    return ""
