"""`conductor log`, `diff`, `undo` and `redo`, against a real server."""

import contextlib
import os
import pty
import re
import subprocess

from tests.support.server import block


def run(chat, command):
    chat.exchange(block(f"exec::{command}"))
    return chat.overview()["last_message"]["id"]


def at_a_terminal(server, *arguments, **env):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in server.env.items() if name != "NO_COLOR"} | {"TERM": "xterm"} | env
    with subprocess.Popen([server.program, *map(str, arguments)], env=env, stdin=theirs, stdout=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_log_shows_time_chat_steps_and_files(shared, auto):
    first = run(auto, "touch $(seq 12); false")
    auto.exchange(block("status"))
    shared.cli("undo", first)
    by_site_id = shared.cli("log", "--chat", auto.address["conversation_id"]).stdout
    assert by_site_id == shared.cli("log", "--chat", auto.binding["conversation"]).stdout
    head = rf"message {first}  \d{{4}}-\d\d-\d\d [\d:]{{8}}  chat {auto.binding['conversation']} \(chatgpt\) in project"
    assert re.search(rf"  status\n\n{head}\n  exec  touch \$\(seq 12\); false  \(failed\)\n", by_site_id)
    assert by_site_id.count("(undone)") == 10
    assert f"and 2 more: `conductor diff {first} --files`" in by_site_id
    assert len(shared.cli("diff", first, "--files").stdout.splitlines()) == 12
    assert shared.cli("log", "--chat", "nobody").stderr == "conductor: There is no such chat.\n"


def test_diff_is_exact_in_a_pipe_and_harmless_at_a_terminal(shared, auto, tmp_path):
    run(auto, r"printf 'a\r\n\033[2Jb' > odd; printf 'caf\351\n' > latin")
    assert "\x1b[32m+⟨U+001B⟩[2Jb\x1b[0m" in at_a_terminal(shared, "diff", PAGER="")
    assert "paged: +a⟨U+000D⟩" in at_a_terminal(shared, "diff", PAGER="sed 's/^/paged: /'", NO_COLOR="1")

    run(auto, "echo more >> odd")
    command = [shared.program, "diff", "--chat", str(auto.binding["conversation"])]
    patch = subprocess.run(command, env=shared.env | {"PYTHONIOENCODING": "ascii"}, capture_output=True).stdout
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert made == {"odd": b"a\r\n\x1b[2Jbmore\n", "latin": b"caf\xe9\n"}


def test_an_incomplete_undo_exits_with_1_and_names_the_ways_on(shared, auto):
    (file := shared.workspace / "f").write_text("v0\n")
    first, *_ = (run(auto, f"echo v{number} > f") for number in (1, 2, 3))
    stuck = shared.cli("undo", first)
    assert (stuck.returncode, file.read_text()) == (1, "v3\n")
    assert all(words in stuck.stdout for words in ("kept      f", "incomplete", "--and-later", "--choose"))

    plan = shared.cli("undo", first, "--and-later", "--dry-run")
    assert (plan.returncode, plan.stdout.count("would restore   f"), file.read_text()) == (0, 3, "v3\n")
    assert (shared.cli("undo", first, "--and-later").returncode, file.read_text()) == (0, "v0\n")
    assert (shared.cli("redo", first, "--and-later").returncode, file.read_text()) == (0, "v3\n")

    assert "no kept file at g" in shared.cli("undo", first, "--choose", "g").stderr
    assert (shared.cli("undo", first, "--choose", "./f").returncode, file.read_text()) == (0, "v0\n")
    assert (shared.cli("redo", first).returncode, file.read_text()) == (0, "v3\n")
