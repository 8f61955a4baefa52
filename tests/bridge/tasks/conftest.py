import pytest

from tests.support.team import clear


@pytest.fixture
def shared(shared):
    clear(shared)
    yield shared
    clear(shared)
