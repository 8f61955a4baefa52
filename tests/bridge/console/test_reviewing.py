"""Diffs, and undo as a plan and then an act, against a real server."""

import html
import re
import subprocess

import pytest

from tests.support.console import Console, text_of
from tests.support.server import block
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def console(_shared_server):
    return Console(_shared_server)


@pytest.fixture
def timeline(auto):
    return f"instructions/conversation/{auto.binding['conversation']}/"


def run(chat, command):
    chat.exchange(block(f"exec::{command}"))
    return f"instructions/message/{chat.overview()['last_message']['id']}/"


def link(page, label):
    """The last link with this label, which on a timeline is the oldest message's."""
    return html.unescape(re.findall(rf'href="/admin/([^"]*)"[^>]*>{label}<', page.text)[-1])


def confirm(console, address, page=None, **fields):
    form = (page or console.page(address)).text
    hidden = {name: html.unescape(re.findall(rf'name="{name}" value="(.*?)"', form)[-1]) for name in ("plan", "next")}
    return console.submit(address, **hidden, **fields)


def test_undo_shows_its_plan_and_acts_only_on_what_was_shown(shared, auto, console):
    (shared.workspace / "old.txt").write_text("old\n")
    undo = run(auto, "rm old.txt; echo a > a.txt; echo b > b.txt") + "undo/"
    shown = console.page(undo)
    assert "To be removed 2 a.txt b.txt To be restored 1 old.txt" in text_of(shown)
    assert "This is the plan" in console.act(undo)
    (shared.workspace / "b.txt").write_text("mine\n")
    again = confirm(console, undo, shown)
    assert "Nothing was done" in text_of(again)
    assert "To be kept 1 b.txt It has been changed since" in text_of(again)
    assert sorted(path.name for path in shared.workspace.iterdir()) == ["a.txt", "b.txt"]

    after = confirm(console, undo, again)
    assert "The undo is incomplete: 1 file restored, 1 file removed, 1 file kept." in text_of(after)
    assert "added a.txt undone added b.txt kept It has been changed since" in text_of(after)

    retry = console.page(link(after, "Try the kept files again"))
    after = confirm(console, undo, retry, choose=re.search(r'name="choose" value="(\d+)"', retry.text)[1])
    assert [path.name for path in shared.workspace.iterdir()] == ["old.txt"]
    assert "Redone" in text_of(confirm(console, link(after, "Redo")))
    assert {path.name: path.read_text() for path in shared.workspace.iterdir()} == {"a.txt": "a\n", "b.txt": "mine\n"}


def test_back_to_here_undoes_the_later_messages_too(shared, auto, console, timeline):
    (file := shared.workspace / "f").write_text("v0\n")
    for version in ("v1", "v2", "v3"):
        run(auto, f"echo {version} > f")
    after = confirm(console, link(console.page(timeline), "Back to here"))
    assert (file.read_text(), text_of(after).count("modified f undone")) == ("v0\n", 3)
    assert ">Undo<" not in after.text


def test_every_changed_file_is_shown_and_a_chats_patch_applies(shared, auto, console, timeline, tmp_path):
    message = run(auto, "for n in $(seq 150); do echo \"<b>$n\" > f$n; done; printf '\\0\\377' > bin")
    run(auto, "echo last > f1")
    diff = console.page(f"{message}diff/").text
    assert '<span class="c-added">+&lt;b&gt;1\n' in diff
    assert '<span class="c-header">+++ b/f10\n' in diff
    assert text_of(console.page(link(console.page(timeline), "All 151 files"))).count("added f") == 150

    patch = console.page(link(console.page(timeline), "Download the patch")).content
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    made, real = ({path.name: path.read_bytes() for path in root.iterdir()} for root in (tmp_path, shared.workspace))
    assert made == real


def test_an_incomplete_checkpoint_is_shown(shared, auto, console, timeline):
    (shared.workspace / ".gitignore").write_text("data\n")
    (shared.workspace / "data").write_text("only copy")
    undo = run(auto, "rm data") + "undo/"
    assert "The checkpoint is incomplete" in text_of(console.page(timeline))
    assert "Cannot come back 1 data" in text_of(console.page(undo))


def test_the_page_and_the_patch_say_which_file_may_hold_someone_elses_changes(
    shared, auto, console, timeline, tmp_path
):
    auto.say(block("exec::echo a > a; until [ -e saved ]; do sleep 0.02; done"))
    wait_until((shared.workspace / "a").exists)
    (shared.workspace / "saved").touch()
    auto.reply()
    message = f"instructions/message/{auto.overview()['last_message']['id']}/"
    assert "May hold someone else's changes too: saved." in text_of(console.page(f"{message}changes/"))
    assert "added    saved  (probably someone else's)" in shared.cli("log", "-n", 1).stdout

    (shared.workspace / "a").write_text("theirs\n")
    run(auto, "echo ours > a")
    patch = console.page(f"{timeline}patch/").text
    assert patch.startswith("# May hold someone else's changes too: 'a'\ndiff --git")
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "ours\n"}
