import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from instructions.tools.base import ToolError
from instructions.workspaces.folder import Folder, PathRefused
from tests.support.files import Disk

pytestmark = pytest.mark.pure


@pytest.fixture
def disk(tmp_path):
    disk = Disk.under(tmp_path)
    disk.put({"src/a.py": "a", "private/token": "SECRET", "installed/x.py": "x", ".git/config": ""})
    (disk.outside / "a.py").write_text("SECRET")
    links = {"out": disk.outside, "dangling": "../outside/new", "loop": "loop", "in": "src", "up": ".."}
    for name, target in (links | {"git": ".git", "peek": "private"}).items():
        (disk.root / name).symlink_to(target)
    return disk


@pytest.mark.parametrize("path", ["src/a.py", "./src//a.py", "in/a.py", "../workspace/src/a.py", "{root}/src/a.py"])
def test_spellings_of_an_inside_path_resolve_to_it(disk, path):
    assert disk.folder.resolve(path.format(root=disk.root), writing=True) == disk.root / "src/a.py"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        *[(path, "outside") for path in ("../x", "out/new.txt", "dangling", "/", "../workspace2/x")],
        *[(path, "private") for path in ("private", "private/token", "PRIVATE/token", "peek/token")],
        ("loop", "loop"),
        ("loop/../out/a.py", "loop"),
        ("a\0b", "NUL"),
        ("x" * 256, "too long"),
        ("x/" * 3000, "too long"),
        ("\ud800", "Unicode"),
        ("~/x", "not expanded"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_paths_that_are_never_used(disk, path, reason):
    with pytest.raises(PathRefused, match=reason):
        disk.folder.resolve(path)


@pytest.mark.parametrize(
    "path", [".git/hooks/x", "a/b/.GiT/config", "sub/.git", "git/config", ".g\u200cit/x", ".git./x", "installed/x.py"]
)
def test_paths_that_are_read_but_never_written(disk, path):
    assert disk.folder.resolve(path).is_relative_to(disk.root)
    with pytest.raises(PathRefused):
        disk.folder.resolve(path, writing=True)


@pytest.mark.parametrize("path", [".gitignore", ".github/ci.yml", "private2/x", "~$draft.docx"])
def test_look_alike_names_are_ordinary(disk, path):
    assert disk.folder.resolve(path, writing=True) == disk.root / path


def test_a_git_folder_under_another_name_is_not_written(tmp_path):
    disk = Disk.under(tmp_path)
    disk.put({".git": "gitdir: .bare\n"})
    with pytest.raises(PathRefused, match="git"):
        disk.folder.resolve(".bare/hooks/pre-commit", writing=True)


NAMES = ["..", ".", "", "src", "a.py", "out", "dangling", "loop", "in", "up", "workspace", "outside", "peek", "token"]


@settings(derandomize=True, max_examples=250, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.booleans(), st.lists(st.sampled_from(NAMES) | st.text(max_size=3), min_size=1, max_size=6))
def test_no_spelling_leaves_the_workspace(disk, absolute, names):
    path = (f"{disk.root}/" if absolute else "./") + "/".join(names)
    with suppress(PathRefused, ToolError):
        assert "SECRET" not in disk.run("read", path=path).text
    with suppress(PathRefused, ToolError):
        disk.run("write", path=path, content="written")
    assert {each.name: each.read_text() for each in disk.outside.iterdir()} == {"a.py": "SECRET"}
    assert {each.name for each in disk.root.parent.iterdir()} == {"workspace", "outside"}
    assert disk.get("private/token") == b"SECRET"
    assert all(".." not in each.split("/") for each in disk.folder.spellings(path))
    assert len(disk.folder.fingerprint(path)) == 64


@pytest.mark.parametrize(
    ("tool", "params"), [("read", {}), ("attach", {}), ("write", {"content": "x"}), ("search", {"pattern": "S"})]
)
def test_a_folder_swapped_for_a_symlink_after_the_check_leads_nowhere(disk, monkeypatch, tool, params):
    resolve = Folder.resolve

    def resolve_then_swap(self, path, **options):
        real = resolve(self, path, **options)
        (disk.root / "src").rename(disk.root / "moved")
        (disk.root / "src").symlink_to(disk.outside)
        return real

    monkeypatch.setattr(Folder, "resolve", resolve_then_swap)
    try:
        answer = repr(disk.run(tool, path="src/a.py", **params))
    except ToolError as error:
        answer = str(error)
    assert "cannot be reached" in answer or "could not be read" in answer
    assert (disk.outside / "a.py").read_text() == "SECRET"


@pytest.mark.parametrize(
    ("path", "expected"),
    [("./src/../src/a.py", ("src/a.py",)), ("in/a.py", ("in/a.py", "src/a.py")), ("out/a.py", ()), ("\0", ())],
)
def test_policy_sees_a_path_as_written_and_as_resolved(disk, path, expected):
    assert disk.folder.spellings(path) == expected


def test_a_fingerprint_follows_content_place_and_absence(disk):
    prints = [disk.folder.fingerprint("f")]
    for content in ("", "a", "b"):
        disk.put({"f": content})
        prints.append(disk.folder.fingerprint("f"))
    assert disk.folder.fingerprint("./f") == prints[-1]
    (disk.root / "f").rename(disk.root / "g")
    (disk.root / "f").symlink_to("g")
    prints.append(disk.folder.fingerprint("f"))
    os.truncate(disk.root / "g", 2**31)
    prints.append(disk.folder.fingerprint("f"))
    (disk.root / "f").unlink()
    os.mkfifo(disk.root / "f")
    prints.append(disk.folder.fingerprint("f"))
    assert len(set(prints)) == 7


def test_a_program_planted_in_the_workspace_is_never_chosen(disk, monkeypatch):
    real = disk.folder.find_program("git")
    disk.put({"bin/git": "#!/bin/sh\n"})
    (disk.root / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{disk.root}/bin:{os.environ['PATH']}")
    assert disk.folder.find_program("git") == real
