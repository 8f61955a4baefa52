import pytest

from tests.support.rounds import bind_thread


@pytest.fixture
def shared(shared):
    yield shared
    shared.call("POST", "/kill")
    shared.call("DELETE", "/sites/chatgpt/budget")
    for orphan in shared.call("GET", "/orphans")["items"]:
        shared.call("POST", f"/orphans/{orphan['id']}/dismiss")
    for rule in shared.call("GET", "/host-rules")["items"]:
        shared.call("DELETE", f"/host-rules/{rule['id']}")


@pytest.fixture
def chat(relay):
    """A chat that is bound to a thread, with no workspace."""
    return bind_thread(relay)


@pytest.fixture
def looking(relay):
    """The same, with the workspace."""
    return bind_thread(relay, workspace="project")
