"""Terminals, through a real server."""

import json
import re
import shutil

import pytest

from tests.support.commands import require_sandbox
from tests.support.needs import missing
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

PYTHON = "/usr/bin/python3"
SHELL = "bash --norc"


@pytest.fixture(autouse=True)
def _jobs_end(shared):
    require_sandbox()
    yield
    for job in re.findall(r"Job (\d+) is running", shared.submit(block("jobs/list"))["reply"]):
        shared.api("POST", f"/jobs/{job}/stop")


def starting(command, **options):
    return "jobs/start::" + json.dumps({"command": command, "terminal": True, **options})


def typing(job, text, **options):
    return "jobs/input::" + json.dumps({"id": job, "text": text, "wait_seconds": 30, **options})


def number_in(reply):
    return int(re.search(r"Job (\d+) is running", reply)[1])


def wait_for_prompt(chat, reply, prompt):
    job = number_in(reply)
    wait_until(lambda: re.search(prompt, chat.exchange(block(f"jobs/output::{job}"))))
    return job


def start(chat, command=SHELL, prompt=r"bash-\S+[$#]"):
    return wait_for_prompt(chat, chat.exchange(block(starting(command))), prompt)


def send(chat, job, text, **options):
    return chat.exchange(block(typing(job, text, **options)))


def approving(chat, text, choice="once"):
    """Return the question, and the reply."""
    server = chat.relay.server
    chat.say(text)
    consent = server.wait_for_consent()
    server.call("POST", f"/consents/{consent['id']}/grant", {"choice": choice})
    return consent, chat.reply()


def add_rule(server, effect, pattern, tool="exec"):
    server.call("POST", "/policy-rules", {"effect": effect, "tool": tool, "pattern": pattern})


def test_a_prompt_is_answered_and_what_it_changed_can_be_undone(shared, auto):
    (shared.workspace / "notes.txt").write_text("mine\n")
    job = start(auto, "read -p 'Overwrite? [y/n] ' yes < /dev/tty; echo $yes > notes.txt; echo did $yes", r"\[y/n\]\n")
    assert "Enter was not pressed" in send(auto, job, "y")
    reply = send(auto, job, "\n")
    assert f"Job {job} ended with exit code 0" in reply
    assert "\nOverwrite? [y/n] y\ndid y\n" in reply
    assert (shared.workspace / "notes.txt").read_text() == "y\n"
    shared.call("POST", f"/messages/{auto.overview()['last_message']['id']}/undo")
    assert (shared.workspace / "notes.txt").read_text() == "mine\n"
    assert f"Job {job} has ended, so nothing was typed" in send(auto, job, "y\n")


@pytest.mark.parametrize(
    "sandbox", [pytest.param(True, id="sandbox"), pytest.param(False, id="bare", marks=pytest.mark.exhaustive)]
)
def test_ctrl_c_ends_the_program_and_not_its_shell(shared, asking, sandbox):
    _, reply = approving(asking, block(starting(SHELL, sandbox=sandbox)), "typing")
    job = wait_for_prompt(asking, reply, r"bash-\S+[$#]")
    assert "job control" not in reply
    assert "\n50 200\nslow\n" in send(asking, job, "stty size; sleep 0.5; echo slow\n")
    assert "\nwaiting>\n" in send(asking, job, "sh -c 'printf \"waiting> \"; exec sleep 100'\n")
    assert "\x03" not in send(asking, job, "\x03")
    assert "\nstatus 130\n" in send(asking, job, "echo status $?\n")
    assert "ended with exit code 3" in send(asking, job, "exit 3\n")


def test_one_approval_covers_a_pdb_session_and_nothing_else(shared, asking):
    if not shutil.which(PYTHON):
        missing("needs a system Python")
    add_rule(shared, "deny", "git push")
    (shared.workspace / "app.py").write_text("items = [3, 4]\ntotal = sum(items)\nprint(total)\n")
    consent, reply = approving(asking, block(starting(f"{PYTHON} -m pdb app.py")), "typing")
    assert "with a terminal" in consent["title"]
    job = wait_for_prompt(asking, reply, r"\(Pdb\)")
    reply = asking.exchange(blocks(typing(job, "n\nn\n"), typing(job, "p (total, len(items))\n")))
    assert "\n(Pdb) p (total, len(items))\n(7, 2)\n(Pdb)\n" in reply
    assert "\x1b" not in reply
    assert "\r" not in reply

    _, reply = approving(asking, block(starting("cat")))
    asking.say(block(typing(number_in(reply), "hello\n")))
    assert shared.wait_for_consent()["detail"] == "hello\n"
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/deny")
    asking.reply()

    as_script = shared.submit(block(typing(job, "c\n")), **asking.address)
    assert as_script["state"] == "waiting"


def test_input_asks_until_the_person_allows_all_of_it(shared, asking):
    job = wait_for_prompt(asking, approving(asking, block(starting(SHELL)))[1], r"bash-\S+[$#]")
    consent, _ = approving(asking, block(typing(job, "echo on")))
    assert f"into job {job}: {SHELL}" in consent["title"]
    assert "always" not in [choice["id"] for choice in consent["choices"]]
    consent, reply = approving(asking, blocks(typing(job, "ee\x7f\n"), typing(job, "echo two\n")), "typing")
    assert consent["detail"] == "echo onee⟨U+007F⟩\n"
    assert re.search(r"\none\n.*\ntwo\n", reply, re.S)
    assert "\nthree\n" in send(asking, job, "echo three\n")


def test_a_shell_is_no_way_round_a_deny_rule(shared, auto):
    add_rule(shared, "deny", "touch")
    job = start(auto)
    assert "Refused by the rule" in send(auto, job, "touch made\r")
    assert "Refused by the rule" in send(auto, job, "toux\x7fch made\n")
    assert "Refused by the rule" in auto.exchange(blocks(typing(job, "tou"), typing(job, "ch made\n")))
    assert "tou: command not found" in send(auto, job, "\n")
    auto.say(block(typing(job, "ouch made\x01t\n")))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/deny")
    auto.reply()
    send(auto, job, "mkdir allowed\n")
    assert [path.name for path in shared.workspace.iterdir()] == ["allowed"]


def test_a_shell_cannot_read_what_a_rule_hides_even_if_the_rule_is_newer(shared, auto):
    (shared.workspace / "plan.txt").write_text("KEY one\n")
    older = start(auto)
    assert "KEY one" in send(auto, older, "grep -r KEY .\n")
    add_rule(shared, "deny", "plan.txt", tool="files/read")
    assert "is older than a rule about reading" in send(auto, older, "grep -r KEY .\n")
    reply = send(auto, start(auto), "grep -r KEY .; echo searched\n")
    assert "\nsearched\n" in reply
    assert "KEY one" not in reply


def test_only_a_jobs_own_chat_types_into_it(shared, relay, auto):
    job = start(auto)
    assert "belongs to another chat" in send(relay.chat().bind("auto"), job, "mkdir other\n")
    assert shared.submit(block(typing(job, "mkdir script\n")))["instructions"][0]["state"] == "denied"
    send(auto, job, "mkdir own\n")
    assert [path.name for path in shared.workspace.iterdir()] == ["own"]


@pytest.mark.exhaustive
def test_a_script_that_names_no_conversation_types_into_its_job(shared):
    message = shared.submit(block(starting("read line; echo got $line")))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant", {"choice": "typing"})
    job = number_in(shared.settled(message)["reply"])
    assert "\ngot it\n" in shared.submit(block(typing(job, "it\n")))["reply"]


@pytest.mark.exhaustive
def test_auto_does_not_type_into_a_job_that_the_person_let_out_of_the_sandbox(shared, auto):
    job = number_in(approving(auto, block(starting("read line; echo got $line", sandbox=False)))[1])
    consent, reply = approving(auto, block(typing(job, "it\n")))
    assert "outside the sandbox" in consent["title"]
    assert "\ngot it\n" in reply


def test_input_that_cannot_work_fails_without_a_question(shared, asking):
    plain = number_in(approving(asking, block("jobs/start::echo up; sleep 100"))[1])
    job = number_in(approving(asking, block(starting("echo up; sleep 100")))[1])
    assert 'has no terminal. Start it again in the JSON form, with "terminal": true' in send(asking, plain, "y\n")
    assert "has no job 999999" in send(asking, 999999, "y\n")
    assert "lines of up to 4,000 bytes" in send(asking, job, "é" * 2001 + "\n")
    assert "NUL" in send(asking, job, "\0")


@pytest.mark.exhaustive
def test_a_program_that_reads_nothing_can_still_be_stopped(auto):
    job = start(auto, "stty raw -echo; echo up; sleep 100", r"\nup\n")
    for _ in range(6):
        assert "is running" in send(auto, job, ("x" * 999 + "\n") * 16, wait_seconds=0)
    assert "was stopped" in auto.exchange(block(f"jobs/stop::{job}"))


@pytest.mark.exhaustive
def test_a_secret_is_masked_where_the_terminal_wraps_it(auto):
    job = start(auto)
    reply = send(auto, job, "printf '%190s ghp_%s\\n' . " + "aB3dE6" * 6 + "\n")
    assert re.search(r"\n +\. \[masked:", reply)


@pytest.mark.exhaustive
def test_nodes_prompt_draws_its_lines_again_and_they_show_once(auto):
    if not shutil.which("/usr/bin/node"):
        pytest.skip("needs a system Node")
    job = start(auto, "/usr/bin/node", r"\n>\n")
    assert "\n> 6 * 7\n42\n>\n" in send(auto, job, "6 * 7\n")
