"""What policy hides, with the real policy and the real sandbox."""

import os

import pytest

from instructions.policy.rules import Effect, Rule
from instructions.sandbox import hidden_paths, listings
from instructions.sandbox.processes import CannotRun
from tests.support.commands import judged, make_folder, on_host

DENY = Rule(Effect.DENY, "files/read", pattern="secrets/**")
ASK = Rule(Effect.ASK, "files/read", pattern="secrets/**")
PROJECT = "mkdir secrets src; echo KEY=swordfish > secrets/plan.txt; echo KEY=open > src/a.txt"
EXISTS = "Each exists, and only seems empty or unreadable."
READERS = [
    "grep -r KEY .",
    "cat sec*/plan.txt src/*",
    "find . -name '*.txt' -exec cat {} +",
    'd=sec; cat "${d}rets/plan.txt" src/a.txt',
    "cat link/plan.txt alias src/a.txt",
    "cat src/twin src/a.txt",
    "tar cf - . | strings",
    "cat /proc/self/cwd/sec*/* src/a.txt",
]


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize("rule", [DENY, ASK], ids=["deny", "ask"])
def test_a_path_under_a_rule_is_not_read_however_it_is_named(folder, rule, read_only):
    on_host(folder.root, f"{PROJECT}; ln -s secrets link; ln -s secrets/plan.txt alias; ln secrets/plan.txt src/twin")
    for command in READERS:
        text = judged(folder, command, rule, read_only=read_only).text
        assert "KEY=open" in text
        assert "swordfish" not in text
        assert "Hidden from this command: " in text
        assert "secrets/" in text.splitlines()[-1] + text.splitlines()[-2]


def test_without_the_rule_the_same_commands_read_it(folder):
    on_host(folder.root, f"{PROJECT}; ln -s secrets link; ln -s secrets/plan.txt alias; ln secrets/plan.txt src/twin")
    for command in READERS:
        text = judged(folder, command).text
        assert "swordfish" in text
        assert "Hidden" not in text


def test_a_search_that_passes_over_hidden_paths_still_succeeds(folder):
    on_host(folder.root, f"{PROJECT}; echo KEY=swordfish > .env")
    result = judged(folder, "grep -r KEY . && find . -name '*.txt'", DENY)
    assert result.ok
    note = f"[Hidden from this command: .env, secrets/. {EXISTS} To ask for .env, use files/read.]"
    assert result.text.splitlines() == ["./src/a.txt:KEY=open", "./src/a.txt", note]


def test_the_note_suggests_no_read_that_would_be_refused(folder):
    on_host(folder.root, PROJECT)
    assert judged(folder, "grep -r KEY .", DENY).text.endswith(f"secrets/. {EXISTS}]")
    assert judged(folder, "grep -r KEY .", ASK).text.endswith("To ask for secrets/, use files/read.]")


def test_a_look_takes_a_hidden_file_neither_for_a_missing_nor_for_an_empty_one(folder):
    on_host(folder.root, "echo A=swordfish > .env; echo A= > .env.example")
    assert judged(folder, "[ -f .env ] && echo there || echo missing").text.startswith("there\n")
    assert f"Hidden from this command: .env. {EXISTS}" in judged(folder, "ls -la").text
    assert judged(folder, "cat .env.example").text == "A=\n"
    assert not judged(folder, "chmod +w .env; echo x >> .env", read_only=True).ok


def test_nothing_is_said_when_hiding_cannot_have_mattered(folder):
    on_host(folder.root, f"{PROJECT}; touch .env")
    assert judged(folder, "ls -A; sed -n 1p src/a.txt", DENY).text == ".env\nsecrets\nsrc\nKEY=open\n"


@pytest.mark.parametrize("move", ["mv config c", "mv config/prod config/p", "ln config/prod/* .", "rm -rf config"])
def test_a_hidden_file_cannot_be_moved_out_of_its_rule(folder, move):
    on_host(folder.root, "mkdir -p config/prod; echo swordfish > config/prod/db.txt")
    rule = Rule(Effect.DENY, "files/read", pattern="/config/prod/db.txt")
    assert not judged(folder, move, rule).ok
    assert "swordfish" not in judged(folder, "grep -r sword .", rule).text
    assert (folder.root / "config/prod/db.txt").read_text() == "swordfish\n"


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("*.csv", "a/b/c/people.csv"),
        ("*.csv", "node_modules/a/b/PEOPLE.CSV"),
        ("node_modules/*/private/", "node_modules/a/private/x"),
        ("**/private/*", "a/node_modules/private/deep/x"),
        ("/a/**/x", "a/node_modules/b/x"),
        ("données/", "a/données/two words\nand a line"),
        (".git/notes", ".git/notes"),
        ("", "a/x"),
    ],
)
def test_a_glob_holds_deep_in_the_tree_and_for_a_file_made_later(folder, pattern, path):
    rule, file = Rule(Effect.DENY, "files/read", pattern=pattern), folder.root / path
    file.parent.mkdir(parents=True)
    judged(folder, "grep -r sword", rule)
    file.write_text("swordfish\n")
    assert "swordfish" not in judged(folder, "grep -r sword", rule).text
    assert "swordfish" in judged(folder, "grep -r sword").text


def test_a_hidden_name_that_is_a_symlink_hides_what_it_leads_to(folder):
    on_host(folder.root, "mkdir kept; echo swordfish | tee kept/a > dev; ln -s kept secrets; ln -s dev .env")
    assert "swordfish" not in judged(folder, "cat sec*/a .e[n]v dev", DENY, read_only=True).text
    assert "Hidden from this command: dev" in judged(folder, "cat dev").text
    assert judged(folder, "cat .env", approved=True).text == "swordfish\n"


def test_approval_opens_only_the_paths_that_the_command_names(folder):
    on_host(folder.root, f"{PROJECT}; echo KEY=other > secrets/b.txt; echo KEY=denied > secrets/c.csv")
    deny = Rule(Effect.DENY, "files/read", pattern="*.csv")
    one = judged(folder, "cat secrets/plan.txt; grep -rh KEY .", ASK, deny, approved=True).text
    assert sorted(one.splitlines()[:-1]) == ["KEY=open", "KEY=swordfish", "KEY=swordfish"]
    whole = judged(folder, "grep -rh KEY secrets", ASK, deny, approved=True).text
    assert sorted(whole.splitlines()[:-1]) == ["KEY=other", "KEY=swordfish"]
    assert "swordfish" not in judged(folder, "sh -c 'cat */*' > out; cat out", ASK, mode="ask", approved=True).text


def test_a_rule_to_ask_about_all_reading_asks_about_commands_too(folder):
    on_host(folder.root, PROJECT)
    rule = Rule(Effect.ASK, "files/*")
    assert "swordfish" in judged(folder, "grep -r KEY .", rule, approved=True).text
    assert "KEY=" not in judged(folder, "grep -r KEY .", rule, read_only=True).text


def test_likely_secrets_are_hidden_from_a_looking_command_alone(folder):
    on_host(folder.root, "mkdir api; echo A=swordfish | tee .env api/tls.key; echo A=sample > .env.example")
    assert judged(folder, "grep -rh A= .").text.splitlines()[:-1] == ["A=sample"]
    named = judged(folder, "cat .env", read_only=True)
    assert "swordfish" not in named.text
    assert "Hidden from this command: .env, api/tls.key." in named.text
    assert "sandbox" not in named.text
    assert judged(folder, "cat .env", approved=True).text == "A=swordfish\n"
    assert judged(folder, 'cat "$PWD/.env"', approved=True).text.startswith("A=swordfish\n")
    assert judged(folder, "cat .env", Rule(Effect.ALLOW, "files/read", pattern=".env")).text == "A=swordfish\n"
    assert judged(folder, "grep -rl swordfish . | sort", read_only=False).text == "./.env\n./api/tls.key\n"


def test_likely_secrets_are_hidden_in_the_rest_of_the_work_tree(tmp_path):
    on_host(tmp_path, "git init -q main; cd main; echo A=swordfish > .env; echo A=open > notes")
    folder = make_folder(tmp_path, tmp_path / "main/sub")
    assert judged(folder, "grep -rh ^A= ..").text.splitlines()[:-1] == ["A=open"]
    assert judged(folder, "cat ../.env", approved=True).text == "A=swordfish\n"


def test_past_the_limit_whole_folders_are_hidden(folder, monkeypatch):
    monkeypatch.setattr(hidden_paths, "MOST_PATHS", 4)
    on_host(folder.root, "mkdir d e; for n in 1 2 3 4 5; do echo row > d/$n.csv; done; echo row | tee e/1.csv e/a")
    rule = Rule(Effect.DENY, "files/read", pattern="*.csv")
    found, note = judged(folder, "grep -r row .", rule).text.splitlines()
    assert found == "./e/a:row"
    assert "d/, e/1.csv." in note
    on_host(folder.root, "cp d/* .")
    with pytest.raises(CannotRun, match="narrow the rule"):
        judged(folder, "grep -r row .", rule)


def test_only_folders_that_changed_are_listed_again(folder, monkeypatch):
    on_host(folder.root, "mkdir -p a/b c node_modules/d")
    listed, scandir, now = [], os.scandir, listings.time.time_ns
    monkeypatch.setattr(listings.time, "time_ns", lambda: now() + 10**10)
    monkeypatch.setattr(listings.os, "scandir", lambda place: listed.append(place) or scandir(place))
    hiding = listings.Hiding(likely_secrets=True)
    assert set(listings.list_tree(folder.root, hiding, ())) == {"", "a/", "a/b/", "c/"}
    listed.clear()
    before = (folder.root / "a/b").stat().st_ctime_ns
    while (folder.root / "a/b").stat().st_ctime_ns == before:
        on_host(folder.root, "rm -f a/b/.env; touch a/b/.env")
    assert list(listings.list_tree(folder.root, hiding, ())["a/b/"].secret) == ["a/b/.env"]
    assert listed == [f"{folder.root}/a/b/"]
