"""The docs keep up with the product: their links, and its commands, settings and routes."""

import re
from pathlib import Path

import pytest
from django.core.management import get_commands

from conductor.cli import APPS
from conductor.urls import api

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def anchors(text):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(PAGES[target]), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in list(PAGES)[1:] if f"docs/{page.name}" not in PAGES[ROOT / "README.md"]] == []


def test_every_command_is_listed():
    ours = [name for name, app in get_commands().items() if app in APPS]
    assert [name for name in ours if not re.search(rf"`{name}\b", PAGES[ROOT / "docs/commands.md"])] == []


def test_every_setting_is_listed():
    names = set(re.findall(r'"(CONDUCTOR_\w+|DATABASE_URL|REDIS_URL)"', (ROOT / "conductor/settings.py").read_text()))
    assert sorted(name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/configuration.md"]) == []


def test_every_route_is_listed():
    text = re.sub(r"\{\w+\}", "{}", "".join(PAGES[ROOT / f"docs/{name}.md"] for name in ("api", "rounds", "targets")))
    paths = {re.sub(r"\{\w+\}", "{}", path.removeprefix("/api/v1")) for path in api.get_openapi_schema()["paths"]}
    assert sorted(path for path in paths if path not in text and f"…/{path.rsplit('/', 1)[1]}" not in text) == []
