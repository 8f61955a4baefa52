"""The docs keep up with the product: their generated parts, links, paths and names."""

import re
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest
from django.core.management import get_commands

from conductor import APPS, cli
from instructions.language import parse_message
from instructions.targets.base import Reach
from instructions.targets.registry import Targets
from instructions.tools.base import TOOLS, StepContext
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace
from tests.support.server import CONDUCTOR, block, clean_environment

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
PATH = r"`((?:bridge|conductor|instructions|templates|tests|docs)/[\w./-]*)`"


def anchors(text):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)}


def output_of(command, folder):
    environment = clean_environment() | {"CONDUCTOR_HOME": str(folder)}
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_generated_part_is_stale(tmp_path):
    output_of([sys.executable, ROOT / "docs/generate.py", "--check"], tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', PAGES[page]):
        target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target.read_text()), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_the_paths_that_a_page_gives_exist_and_define_the_names_that_it_finds_in_them(page):
    assert [path for path in re.findall(PATH, PAGES[page]) if not (ROOT / path).exists()] == []
    for name, path in re.findall(rf"`(\w+)`\s+in\s+{PATH}", PAGES[page]):
        assert re.search(rf"^(def |class )?{name}\b", (ROOT / path).read_text(), re.M), f"{name} in {path}"


def test_the_pages_that_the_source_names_exist():
    files = [path for folder in (*APPS, "templates") for path in (ROOT / folder).rglob("*")]
    texts = [path.read_text() for path in files if path.suffix in (".py", ".js", ".html")]
    named = set(re.findall(r"docs/[\w/-]+\.md", "\n".join([*texts, (ROOT / "Makefile").read_text()])))
    assert named
    assert named - set(PAGES) == set()


def test_the_readme_lists_every_page():
    assert [page for page in list(PAGES)[1:] if f"({page})" not in PAGES["README.md"]] == []


def test_no_two_schemas_share_a_name_since_the_api_reference_would_show_one_for_both():
    sources = (path.read_text() for app in APPS for path in (ROOT / app).rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+(?:In|Out))\(", text, re.M))
    assert names["MessageIn"] == max(names.values()) == 1, names.most_common(3)


def test_every_command_is_in_one_group():
    grouped = [name for names in cli.GROUPS.values() for name in names]
    assert sorted(grouped) == sorted(name for name, app in get_commands().items() if app in APPS)


def test_the_help_shows_the_groups_with_serve_first(tmp_path):
    shown = output_of([CONDUCTOR, "--help"], tmp_path)
    groups = re.findall(r"^(\S.*):\n((?:  .*\n)+)", shown, re.M)
    assert {title: tuple(re.findall(r"^  (\w+) +\w", lines, re.M)) for title, lines in groups} == cli.GROUPS
    assert groups[0][1].startswith("  serve ")


def test_every_error_of_a_block_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "instructions").rglob("*.py"))
    codes = set(re.findall(r'BlockError\(\s*"(\w+)"', source))
    assert "no_header" in codes
    assert sorted(code for code in codes if f"`{code}`" not in PAGES["docs/reference/language.md"]) == []


def test_every_public_name_can_be_imported():
    rows = re.findall(r"^\| `([\w.]+)` \|(.*?)\|", PAGES["docs/reference/python.md"], re.M)
    names = [(module, name) for module, cell in rows for name in re.findall(r"`(\w+)`", cell)]
    assert ("bridge.hosts.driver.core", "Driver") in names
    assert [(module, name) for module, name in names if not hasattr(import_module(module), name)] == []


def test_the_example_of_a_new_tool_works(tmp_path, monkeypatch):
    monkeypatch.setitem(TOOLS, "size", None)  # so that it is removed afterwards
    exec(PAGES["docs/internals/adding-a-tool.md"].split("```python")[1].split("```")[0], {})
    tool = TOOLS["size"]
    (tmp_path / "a.py").write_text("12345")
    [call] = parse_message(block(tool.example), Targets(Reach(Workspace()))).calls
    assert tool.run(tool.params(**call.params), StepContext(Folder(tmp_path, tmp_path / "state"))).text == "5"
