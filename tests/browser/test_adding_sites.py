"""The popup's "Add this site" in real browsers, on a small page and on two that others wrote."""

import pytest

from tests.browser import programs
from tests.browser.adding import add_site, three_turn_job
from tests.browser.programs.small_chat import small_chat

pytestmark = pytest.mark.slow


def definition(server):
    return server.call("GET", "/sites/mine/definition")


def test_an_added_site_does_the_three_turn_job(server, chromium):
    with small_chat("openai", titles="wrapped") as page:
        add_site(server, chromium, page)
        three_turn_job(server, chromium, page)


@pytest.mark.exhaustive
@pytest.mark.timeout(300)
@pytest.mark.parametrize(("program", "reads"), [("llama_cpp", "network"), ("gradio", "page")])
def test_a_page_that_others_wrote_does_the_three_turn_job(server, browser, tmp_path, program, reads):
    with getattr(programs, program)(tmp_path) as page:
        add_site(server, browser, page)
        three_turn_job(server, browser, page)
