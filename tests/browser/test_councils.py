"""A whole project and a council, through the real server, the real extension and three stand-in sites."""

import contextlib
import json

import pytest

from tests.browser.steps import on
from tests.support.asked import approve
from tests.support.console import Console
from tests.support.councils import ANSWERS, SITES, review_of
from tests.support.hosts import Cli
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]


@pytest.fixture
def cli(server, browser):
    browser.install(server.extension)
    wait_until(lambda: server.call("GET", "/status")["browsers"], what="the browser to connect")
    with contextlib.closing(Cli(server)) as host:
        yield host


def write_project(folder, lines):
    for number in range(60):
        (path := folder / f"part{number % 6}" / f"module{number}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"def task_{number}():\n" + "    step(a < b)\n" * lines)
    (folder / ".env").write_text("KEY=never-sent\n")


@on("firefox chatgpt", "chromium claude", "chromium gemini")
def test_sixty_files_are_reviewed_with_one_upload_at_most(server, cli, site):
    for lines, uploads in ((15, 0), (150, 1)):
        write_project(server.workspace / "shop", lines)
        site.script("It is sound.")
        asking = cli.ask("Review this.", platform=site.platform, files=["shop"])
        approve(server)
        assert asking.result(90).text == "It is sound."

        turn = site.turns[-1]
        assert len(turn.attachments) == uploads
        sent = turn.text + "".join(file.data.decode() for file in turn.attachments)
        assert all(f"part{number % 6}/module{number}.py" in sent for number in range(60))
        assert (sent.count("\n    step(a < b)"), "never-sent" in sent) == (60 * lines, False)
    assert len(site.turns) == 2


@pytest.mark.parametrize(
    ("browser", "absent"),
    [pytest.param("firefox", "claude", id="a login page"), pytest.param("chromium", "gemini", id="a login elsewhere")],
    indirect=["browser"],
)
def test_a_council_with_review_completes_while_one_member_is_signed_out(
    server, browser, cli, standins, absent, tmp_path
):
    def member(site):
        def reply(turn):
            if "RANKING:" in turn.text and "summary" not in turn.text:
                return review_of(turn.text)
            return "Spaces, though answer 1 holds tabs." if "dissent" in turn.text else ANSWERS[site]

        return reply

    for site in SITES:
        standins[site].script(member(site))
    standins[absent].set(wall="login")
    run = cli.start("ask", "Tabs or spaces?", "--council", "--review", "--json")
    assert "up to 7 messages" in approve(server)["reason"]

    wait_until(lambda: run.process.poll() is not None, 110, "the council to end")
    assert run.finish() == 0
    council = json.loads(run.stdout)
    assert {answer["platform"]: answer["reply"] for answer in council["answers"]} == ANSWERS | {absent: None}
    assert (len(council["ranking"]), council["summary"]) == (2, "Spaces, though answer 1 holds tabs.")
    assert f"## {absent} did not answer" in council["reply"]
    assert sorted(len(standins[site].turns) for site in SITES) == [0, 2, 3]
    assert len(server.call("GET", "/consents")["items"]) == 1

    tab = browser.open(f"{server.url}/static/conductor/icon.svg")
    tab.run("document.cookie = `conductor_session=${args[0]}; path=/`", Console(server).cookies["conductor_session"])
    tab.load(f"{server.url}/admin/bridge/council/1/")
    tab.show()
    tab.wait_for_text("though answer 1 holds tabs")
    tops = tab.run("return [...document.querySelectorAll('#answers > *')].map((one) => one.offsetTop)")
    assert (len(tops), tops[0]) == (3, tops[1])
    tab.screenshot(tmp_path / "council.png")
