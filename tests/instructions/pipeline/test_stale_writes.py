"""A rewrite never drops what someone else has put in a file since the chat saw it."""

import json
import re

import pytest

from tests.support.files import TOKEN
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

READ = block("files/read::f.txt")
WRITE = block("files/write::f.txt\nmine")


@pytest.fixture
def file(shared, auto):
    """A file that the chat has read."""
    path = shared.workspace / "f.txt"
    path.write_text("one\ntwo\n")
    auto.exchange(READ)
    return path


def append(path, text="theirs\n"):
    with path.open("a") as file:
        file.write(text)


def assert_refused(chat, file, shown="+theirs"):
    before, reply = file.read_bytes(), chat.exchange(WRITE)
    assert ("is stale" in reply, shown in reply, file.read_bytes()) == (True, True, before), reply
    return reply


def assert_written(chat, file):
    reply = chat.exchange(WRITE)
    assert file.read_text() == "mine\n", reply


def test_a_stale_write_is_refused_until_the_chat_reads_again(auto, file):
    append(file)
    assert_refused(auto, file)
    assert_refused(auto, file)
    auto.exchange(READ)
    assert_written(auto, file)
    append(file)
    assert_refused(auto, file)


def test_chats_know_files_separately(relay, auto, file):
    append(file)
    assert "Overwrote" in relay.chat().bind("auto").exchange(block("files/write::f.txt\ntheirs"))
    assert_refused(auto, file)


def test_scripts_without_a_conversation_share_no_memory(shared, file):
    shared.submit(READ)
    append(file)
    message = shared.submit(WRITE)
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant", {})
    assert shared.settled(message)["instructions"][0]["state"] == "succeeded"


OWN = {
    "edit": "files/edit::f.txt\n<<<<<<< SEARCH\none\n=======\nuno\n>>>>>>> REPLACE",
    "command": "exec::sed -i s/one/uno/ f.txt",
    "failing command": "exec::sed -i s/one/uno/ f.txt; false",
    "script": "exec::echo 'sed -i s/one/uno/ f.txt' > fix; sh fix",
    "job with a script": "jobs/start::echo 'sed -i s/one/uno/ f.txt' > fix; sh fix",
    "job": "jobs/start::sleep 0.3; perl -pi -e s/one/uno/ *.txt",
}


@pytest.mark.parametrize("ignored", [False, True])
@pytest.mark.parametrize("change", OWN)
@pytest.mark.parametrize("theirs", ["never", "before", "after"])
def test_its_own_changes_pass_and_hide_nobody_elses(auto, file, change, theirs, ignored):
    file.with_name(".gitignore").write_text("*.txt\n" if ignored else "")
    if theirs == "before":
        append(file)
    reply = auto.exchange(block(OWN[change]))
    if change.startswith("job"):
        number = int(re.search(r"[Jj]ob (\d+)", reply)[1])
        auto.exchange(block(f"jobs/output::{json.dumps({'id': number, 'wait_seconds': 30})}"))
    assert file.read_text().startswith("uno")
    if theirs == "after":
        auto.exchange(block("status"))
        append(file)
    assert_written(auto, file) if theirs == "never" else assert_refused(auto, file)


def test_a_save_whose_time_is_rounded_to_before_the_read_is_not_its_own(shared, auto, file):
    append(file)
    just_after_the_save = f"datetime.fromtimestamp({file.stat().st_ctime + 1}, UTC)"
    code = f"from datetime import *; SeenFile.objects.filter(path='f.txt').update(seen_at={just_after_the_save})"
    assert shared.cli("shell", "-c", code).returncode == 0
    auto.exchange(block(OWN["command"]))
    assert_refused(auto, file)


@pytest.mark.parametrize("writes", [False, True])
def test_a_running_job_accounts_only_for_a_file_that_it_is_told_to_write(auto, file, writes):
    reply = auto.exchange(block(f"jobs/start::{'sleep 1; echo job >> f.txt' if writes else 'cat f.txt'}; sleep 60"))
    if writes:
        wait_until(lambda: "job" in file.read_text())
        assert_written(auto, file)
    else:
        append(file)
        assert_refused(auto, file)
    auto.exchange(block("jobs/stop::" + re.search(r"[Jj]ob (\d+)", reply)[1]))


@pytest.mark.parametrize("tool", ["exec", "jobs/start"])
def test_a_save_during_its_command_is_not_its_own(shared, auto, file, tool):
    auto.say(block(f"{tool}::chmod 644 f.txt; touch started; until grep -q theirs f.txt; do sleep 0.05; done"))
    wait_until((shared.workspace / "started").exists)
    append(file)
    if job := re.search(r"[Jj]ob (\d+)", auto.reply()):
        auto.exchange(block(f"jobs/output::{json.dumps({'id': int(job[1]), 'wait_seconds': 30})}"))
    assert_refused(auto, file)
    auto.exchange(f"{READ}\n{WRITE}")
    assert file.read_text() == "mine\n"


@pytest.mark.parametrize("theirs", ["never", "before", "after"])
@pytest.mark.parametrize(
    ("command", "name"),
    [("mv f.txt g; sed -i s/one/uno/ g", "g"), ("mkdir d; mv *.txt d; mv d e", "e/f.txt"), ("cp f.txt g", "g")],
)
def test_what_it_knows_of_a_file_moves_with_the_file(shared, auto, file, command, name, theirs):
    if theirs == "before":
        append(file)
    auto.exchange(block(f"exec::{command}"))
    if theirs == "after":
        append(shared.workspace / name)
    reply = auto.exchange(block(f"files/write::{name}\nmine"))
    assert ("Overwrote" if theirs == "never" else "+theirs") in reply


@pytest.mark.parametrize("to", [".", "d/..", "link", "/tmp/absent/x", "$'a\\0b'", "d"])
def test_a_copy_to_an_odd_place_does_no_harm(auto, file, to):
    assert "fin1" in auto.exchange(block(f"exec::mkdir d; ln -s d link; cp f.txt {to}; touch x; echo fin$((1))"))
    assert_written(auto, file)


@pytest.mark.parametrize(("lines", "shown"), [(60_000, "+theirs"), (200_000, "cannot be shown")])
def test_the_first_page_of_a_large_file_does_not_show_its_end(auto, file, lines, shown):
    auto.exchange(block(f"exec::seq {lines} > f.txt"))
    append(file)
    auto.exchange(READ)
    assert_refused(auto, file, shown)
    auto.exchange(block(f"files/read::{json.dumps({'path': 'f.txt', 'start_line': lines})}"))
    assert_written(auto, file) if shown == "+theirs" else assert_refused(auto, file, shown)


def test_without_the_old_content_reading_all_of_the_file_counts(auto, file):
    auto.exchange(block("exec::seq 200000 > f.txt"))
    file.write_text("one\ntheirs\n")
    assert_refused(auto, file, "cannot be shown")
    auto.exchange(READ)
    assert_written(auto, file)


def test_another_chats_write_during_its_command_is_not_its_own(shared, relay, auto, file):
    auto.say(block("exec::touch started; until grep -q theirs f.txt; do sleep 0.05; done"))
    wait_until((shared.workspace / "started").exists)
    relay.chat().bind("auto").exchange(block("files/write::f.txt\ntheirs"))
    auto.reply()
    assert_refused(auto, file)


def test_it_is_checked_when_the_write_runs(shared, auto, file):
    auto.say(blocks("exec::touch started; until [ -e go ]; do sleep 0.05; done", "status"))
    wait_until((shared.workspace / "started").exists)
    shared.call("POST", "/pause")
    try:
        (shared.workspace / "go").touch()
        auto.say(WRITE)
        wait_until(lambda: auto.overview()["last_message"]["state"] == "waiting")
        append(file)
    finally:
        shared.call("POST", "/resume")
    auto.reply()
    assert "is stale" in auto.reply()


def test_an_undo_is_someone_elses_change_and_a_redo_takes_it_back(shared, auto, file):
    auto.exchange(block("files/write::f.txt\nfirst"))
    message = auto.overview()["last_message"]["id"]
    shared.call("POST", f"/messages/{message}/undo")
    assert_refused(auto, file, "-first")
    shared.call("POST", f"/messages/{message}/redo")
    assert_written(auto, file)


def test_reading_again_counts_once_every_changed_line_has_been_shown(auto, file):
    def read(first, last):
        auto.exchange(block(f"files/read::{json.dumps({'path': 'f.txt', 'start_line': first, 'end_line': last})}"))

    lines = [f"line {number}\n" for number in range(1, 101)]
    file.write_text("".join(lines))
    auto.exchange(READ)
    file.write_text("".join([*lines[:9], *lines[10:], "theirs\n"]))
    read(1, 20)
    assert_refused(auto, file)
    read(95, 100)
    assert_written(auto, file)


def test_what_changed_is_masked_and_bounded(auto, file):
    append(file, f"token = {TOKEN}\n" + "theirs\n" * 5000)
    reply = assert_refused(auto, file, "+token = [masked:")
    assert (TOKEN in reply, "More has changed" in reply, len(reply) < 4500) == (False, True, True)


def test_what_changed_is_not_shown_against_a_read_rule(shared, auto, file):
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/read", "pattern": "f.txt"})
    append(file)
    assert "theirs" not in assert_refused(auto, file, "")


@pytest.mark.parametrize("change", [lambda file: file.unlink(), lambda file: file.write_text("one\ntwo\n")])
def test_a_change_that_leaves_nothing_to_lose_passes(auto, file, change):
    change(file)
    assert_written(auto, file)


def test_a_change_after_something_slow_is_its_own(auto, file):
    auto.exchange(block("exec::sleep 3.1; sed -i s/one/uno/ f.txt"))
    assert_written(auto, file)


@pytest.mark.parametrize(("lines", "shown"), [(1, "+theirs"), (5000, "Read again before you rewrite")])
def test_a_save_during_a_script_cannot_be_told_from_its_work_so_the_chat_is_shown_it(shared, auto, file, lines, shown):
    file.with_name("wait").write_text("touch started; until grep -q theirs f.txt; do sleep 0.05; done")
    auto.say(block("exec::sh wait"))
    wait_until((shared.workspace / "started").exists)
    append(file, f"token = {TOKEN}\n" + "theirs\n" * lines)
    reply = auto.reply()
    assert (shown in reply, TOKEN in reply) == (True, False)


def test_nobody_is_asked_about_a_write_that_a_guard_refuses(shared, relay):
    chat, file = relay.chat().bind("ask"), shared.workspace / "f.txt"
    file.write_text("one\ntwo\nthree\nfour\n")
    assert "line 2 of the new text" in chat.exchange(block("files/write::f.txt\none\n# ... rest unchanged ..."))
    chat.exchange(READ)
    append(file)
    assert_refused(chat, file)

    chat.say(f"{READ}\n{WRITE}")
    consent = shared.wait_for_consent()
    append(file, "while asked\n")
    shared.call("POST", f"/consents/{consent['id']}/grant", {})
    assert ("+while asked" in chat.reply(), shared.pending_consents()) == (True, [])

    chat.say(f"{READ}\n{WRITE}")
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant", {})
    assert ("Overwrote" in chat.reply(), file.read_text()) == (True, "mine\n")


def test_a_guard_tells_nothing_of_a_secret_file_without_approval(shared, relay):
    (shared.workspace / ".env").write_text("A=1\nB=2\nC=3\nD=4\n")
    relay.chat().bind("ask").say(block("files/write::.env\nA=1\n# ... rest unchanged ..."))
    assert ".env" in shared.wait_for_consent()["title"]
