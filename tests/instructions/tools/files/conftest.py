import pytest

from tests.support.files import Disk


@pytest.fixture
def disk(tmp_path):
    return Disk.under(tmp_path)
