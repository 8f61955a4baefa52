import contextlib

import pytest

from tests.browser.scripted_server import ScriptedServer
from tests.support.waiting import wait_until


@pytest.mark.slow
@pytest.mark.exhaustive
def test_both_browsers_keep_one_connection_past_their_idle_limit(tmp_path, firefox, chromium):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(contextlib.closing(ScriptedServer(tmp_path / name))) for name in "ab"]
        for server, browser in zip(servers, (firefox, chromium), strict=True):
            server.join(browser)

        # The second ping comes after 40 seconds. An idle background is stopped after 30.
        wait_until(lambda: all(len(server.received("ping")) >= 2 for server in servers), timeout=70)

        assert [len(server.connections) for server in servers] == [1, 1]
