import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def cluster(tmp_path, postgres, installed_database):
    """A cluster of the test's own, with no members yet."""
    cluster = Cluster(tmp_path, postgres, postgres.create(installed_database))
    yield cluster
    cluster.close()
