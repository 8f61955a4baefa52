import itertools
import os

import pytest

from conductor.system.real_paths import real_path

pytestmark = pytest.mark.pure


def test_it_agrees_with_python_on_every_short_path_through_a_tangled_folder(tmp_path):
    (tmp_path / "folder").mkdir()
    links = {"inward": "folder", "outward": "/usr", "dangling": "missing", "loop": "loop", "up": "..", "\udcff": "file"}
    for place in (tmp_path, tmp_path / "folder"):
        (place / "file").touch()
        for name, target in links.items():
            (place / name).symlink_to(target)
    for names in itertools.product([*links, "folder", "file", "missing", "..", ".", "", "x" * 5000], repeat=3):
        path = "/".join((str(tmp_path), *names))
        assert real_path(path) == os.path.realpath(path)


def test_a_nul_does_not_end_the_path(tmp_path):
    with pytest.raises(ValueError, match="null"):
        real_path(f"{tmp_path}\0/more")
