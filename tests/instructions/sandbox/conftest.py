import pytest

from instructions.sandbox import toolchains
from tests.support.commands import make_folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A person's home folder, with a git identity that is set nowhere else."""
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text('[user]\nname = "Ada \\"A\\" Ö"\nemail = ada@example.com\n')
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
    identity = [f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")]
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", *identity, *toolchains.MANAGERS):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path)
