import json
import logging
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command

from conductor.installation import install
from conductor.privacy import debugging, logs
from tests.support.server import clean_environment


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDUCTOR_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def debug(db, capsys, monkeypatch):
    monkeypatch.setattr(install, "install", lambda: None)  # the test's database is set up already

    def command(*arguments):
        call_command("debug", *arguments)
        return capsys.readouterr().out

    return command


def test_it_is_off_until_switched_on_and_says_so_until_its_log_is_deleted(debug, folder):
    assert debug("status") == "Sensitive debug mode is off.\n"
    assert "delete it afterwards" in debug("on", "--minutes", "5")
    assert timedelta(minutes=2) < debugging.sensitive_until() - datetime.now(UTC) <= timedelta(minutes=5)
    for name in ("sensitive.log", "sensitive.log.1"):
        (folder / name).touch()
    assert "is still in the data folder" in debug("off")
    assert debugging.sensitive_until() is None
    assert debug("off", "--delete-log") == "Sensitive debug mode is off.\n"
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("minutes", ["0", "-1", "1441"])
def test_it_cannot_be_left_on_for_more_than_a_day(debug, minutes):
    with pytest.raises(CommandError, match="from 1 to 1440"):
        debug("on", "--minutes", minutes)
    assert debugging.sensitive_until() is None


@pytest.mark.parametrize("until", ["2001-01-01T00:00+00:00", "2999-01-01T00:00+00:00", "2999-01-01", "soon", 7, None])
def test_a_deadline_that_is_past_far_off_or_damaged_means_off(folder, until):
    (folder / "debug.json").write_text(json.dumps({"until": until}))
    assert debugging.sensitive_until() is None


def test_a_server_warns_when_it_begins_now_and_then_and_when_it_has_ended(caplog, monkeypatch):
    def warnings():
        caplog.clear()
        logs.remind_of_debugging()
        return [record.getMessage()[:27] for record in caplog.records if record.levelno == logging.WARNING]

    assert warnings() == []
    debugging.switch_on(5)
    assert [warnings(), warnings()] == [["Sensitive debug mode is on "], []]
    monkeypatch.setattr(logs, "REMINDER_SECONDS", 0)
    assert warnings() == ["Sensitive debug mode is on "]
    debugging.switch_off()
    assert [warnings(), warnings()] == [["Sensitive debug mode is off"], []]


@pytest.mark.parametrize("sensitive", [False, True])
def test_a_commands_crash_shows_its_text_only_in_the_sensitive_log(folder, sensitive):
    if sensitive:
        debugging.switch_on(5)
    script = "from conductor import cli, client; client.Client.discover = lambda scope: int('my words'); cli.main()"
    environment = clean_environment() | {"CONDUCTOR_HOME": str(folder)}
    done = subprocess.run([sys.executable, "-c", script, "status"], env=environment, capture_output=True, text=True)
    assert (done.returncode, "ValueError: <" in done.stderr, "my words" in done.stderr) == (1, True, False)
    assert ["my words" in log.read_text() for log in folder.glob("*.log")] == [True] * sensitive


def test_both_logs_are_bounded_and_private(folder):
    debugging.switch_on(5)
    script = """if True:
        from conductor.privacy import logs
        logs.configure({"level": "INFO"}), logs.log_to_file()
        for _ in range(90):
            logs.logger.info("." * 100_000, extra={"redacted": True})
    """
    subprocess.run(
        [sys.executable, "-c", script], env=clean_environment() | {"CONDUCTOR_HOME": str(folder)}, check=True
    )
    files = {path.name: path.stat() for path in folder.glob("*.log*")}
    assert set(files) == {f"{name}.log{end}" for name in ("conductor", "sensitive") for end in ("", ".1", ".2")}
    assert all(file.st_size < 2_200_000 and file.st_mode & 0o777 == 0o600 for file in files.values())
