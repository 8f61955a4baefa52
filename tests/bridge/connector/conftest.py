import pytest

from tests.support.connector import LOCAL_CLIENTS, Connector


@pytest.fixture(scope="session")
def connector(_start_shared_server):
    """Shared by tests that restart nothing. Together they stay under its limits, however fast they run."""
    with Connector(_start_shared_server(), "--allow-redirect", LOCAL_CLIENTS) as connector:
        yield connector


@pytest.fixture(scope="session")
def claude(connector):
    return connector.register().json()


@pytest.fixture
def own(server):
    """A connector and a server that the test may flood or stop."""
    with Connector(server, stopped_limits=True) as connector:
        yield connector
