"""The extension needs no transcript, history, account or id in the address: an editor and a request will do."""

import pytest

from tests.browser.standins.bare import strip_bare
from tests.browser.steps import on, wait_for_delivery, wait_until_settled
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def bare(shared, browser, site, tmp_path):
    """Opens a bare page at `/`, whose chat is bound by an id that only its traffic shows."""

    def open_bound(*answers):
        conversation = f"c_{tmp_path.name}"
        bodies = strip_bare(site, conversation, *answers)
        browser.install(shared.extension)
        shared.call("POST", "/bindings", {"platform": site.platform, "conversation_id": conversation, "mode": "auto"})
        return browser.open(f"https://{site.hosts[0]}/"), conversation, bodies

    return open_bound


@on("firefox chatgpt", "chromium gemini", "chromium claude")
def test_a_job_runs_on_a_bare_page(shared, site, bare):
    tab, conversation, bodies = bare(block("exec::echo first-$((1 + 1))"), block("exec::echo second-$((1 + 2))"))

    tab.run("await say('Go')")

    wait_until(lambda: len(bodies) >= 3, timeout=30, what="both results")
    wait_until_settled(shared, site, conversation)
    _, first, second = bodies
    assert "first-2" in first
    assert "second-3" in second


@on("chromium claude")
def test_a_file_is_attached_where_the_composer_has_no_known_frame(shared, bare):
    (shared.workspace / "bare.txt").write_text("A file.\n")
    tab, _, bodies = bare(block("files/attach::bare.txt"))

    tab.run("await say('Go')")

    wait_until(lambda: len(bodies) == 2, timeout=30, what="the result")
    assert "bare.txt" in tab.run("return document.querySelector('[data-testid=file-thumbnail]').textContent")


@on("chromium chatgpt")
def test_nothing_is_typed_once_a_chat_that_cannot_be_seen_may_have_been_left(shared, site, bare):
    tab, conversation, bodies = bare(block("exec::until [ -e left.txt ]; do sleep 0.05; done"))
    tab.run("await say('Go')")

    tab.click("nav a")
    (shared.workspace / "left.txt").touch()

    wait_for_delivery(shared, site, conversation, "held", "no_tab")
    assert len(bodies) == 1
