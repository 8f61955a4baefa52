import pytest

from tests.support.hosts import Cli, Mcp
from tests.support.pi import Pi
from tests.support.waiting import wait_until


@pytest.fixture
def shared(shared):
    """The shared server, with no browser at the start and no round or saved rule at the end."""
    wait_until(lambda: not shared.call("GET", "/status")["browsers"], what="earlier browsers to go")
    yield shared
    shared.call("POST", "/kill")
    for rule in shared.call("GET", "/host-rules")["items"]:
        shared.call("DELETE", f"/host-rules/{rule['id']}")


def _host_factory(tmp_path_factory):
    hosts = []

    def start(kind, server):
        make = {"cli": Cli, "mcp": Mcp, "pi": lambda server: Pi(server, tmp_path_factory.mktemp("pi"))}[kind]
        hosts.append(make(server))
        return hosts[-1]

    yield start
    for host in hosts:
        host.close()


@pytest.fixture
def start_host(tmp_path_factory):
    yield from _host_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def start_kept_host(tmp_path_factory):
    yield from _host_factory(tmp_path_factory)


@pytest.fixture
def cli(shared, start_host):
    return start_host("cli", shared)
