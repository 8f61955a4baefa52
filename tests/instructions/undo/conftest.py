import pytest

from instructions.undo import versions, watching
from tests.support.undoing import Project


@pytest.fixture
def data_folder(db, settings, tmp_path, monkeypatch):
    """Here a file is oversized from 100,000 bytes on."""
    settings.DATA_FOLDER = tmp_path / "data"
    settings.DATA_FOLDER.mkdir()
    monkeypatch.setattr(versions, "MAX_FILE_BYTES", 99_999)
    yield settings.DATA_FOLDER
    watching.forget_watches()


@pytest.fixture
def project(data_folder, tmp_path):
    (tmp_path / "outside").mkdir()
    return Project(tmp_path.resolve() / "workspace")


@pytest.fixture(params=["watched", "unwatched"])
def either_way(request, monkeypatch):
    """With the kernel's reports of changes, and without them, as on macOS or a network disk."""
    if request.param == "unwatched":
        monkeypatch.setattr(watching, "LOCAL", ())
