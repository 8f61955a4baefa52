import json
import subprocess
import sys
import tomllib

import pytest

from instructions.network.package_defaults import package_hosts
from instructions.network.package_files import install_settings
from instructions.network.package_settings import read_settings
from tests.support.commands import make_folder
from tests.support.packages import Person


@pytest.fixture
def person(tmp_path, monkeypatch):
    person = Person(tmp_path / "home")
    for name, value in person.env.items():
        monkeypatch.setenv(name, value)
    person.pip_conf.write_text("[global]\nindex-url = https://pip.test/simple\nextra-index-url =\n")
    (person.home / ".npmrc").write_text("registry=https://npm.test/\n")
    return person


def write(file, text, mode=0o644):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


def offered(*workspaces):
    return {tool: list(map(str, hosts)) for tool, hosts in package_hosts(read_settings(), workspaces).items()}


def test_each_tools_places_reach_the_sandbox_and_no_login_does(person, monkeypatch, tmp_path):
    person.pip_conf.write_text(
        "[global]\nindex-url = https://old.test/\n[install]\nindex_url = https://ada:s3cret@pip.test/simple\n"
        "extra-index-url =\n  https://extra.test:8443/s3cret0123456789AB/simple\n  http://10.0.0.5/?key=s3cret\n"
    )
    write(
        person.home / ".npmrc",
        '; registry=https://no.test\nregistry = "https://npm.test/"\n@corp:registry=https://${CORP}/npm/ # ours\n'
        "//corp.test/npm/:_authToken=s3cret\n_auth=s3cret\n",
    )
    write(
        person.home / ".cargo/config.toml",
        '[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+https://cargo.test/"\n'
        '[registries.corp]\nindex = "https://ada:s3cret@git.test/index"\ntoken = "s3cret"\n',
    )
    write(person.home / ".config/go/env", "GOPROXY=https://ada:s3cret@go.test,direct\n")
    monkeypatch.setenv("CORP", "corp.test")

    settings, folder = read_settings(), make_folder(tmp_path)
    assert {tool: list(map(str, hosts)) for tool, hosts in settings.by_tool.items()} == {
        "pip": ["pip.test", "extra.test:8443", "10.0.0.5"],
        "npm": ["npm.test", "corp.test"],
        "cargo": ["cargo.test", "git.test"],
        "Go": ["go.test"],
    }
    assert {host.host for host in settings.signed_in} == {"10.0.0.5"} | {
        f"{name}.test" for name in ("pip", "extra", "corp", "git", "go")
    }
    (home := folder.state / "sandbox/home").mkdir(parents=True)
    variables = install_settings(settings, folder)
    texts = {file.name: file.read_text() for file in home.rglob("*") if file.is_file()}
    assert "s3cret" not in json.dumps([texts, variables])
    assert settings.go["GOPROXY"] == "https://go.test,direct"
    assert "index-url = https://pip.test/simple\n" in texts["pip.conf"]
    assert texts["npmrc"].endswith("@corp:registry=https://corp.test/npm/\n")
    assert tomllib.loads(texts["config.toml"])["source"]["ours"] == {"registry": "sparse+https://cargo.test/"}


def test_a_variable_comes_before_a_file_and_a_changed_file_is_noticed(person, monkeypatch):
    assert offered()["npm"] == ["npm.test"]
    (person.home / ".npmrc").write_text("registry=https://second.test/\n")
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable.test/simple")
    assert (offered()["pip"], offered()["npm"]) == (["variable.test"], ["second.test"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_settings_are_read_however_they_were_saved(person, encoding, newline):
    person.pip_conf.write_text("[global]\n# café\nindex-url = https://saved.test/\n", encoding, newline=newline)
    (person.home / ".npmrc").write_text("registry=https://saved.test/\n; café\n", encoding, newline=newline)
    settings = read_settings()
    assert settings.pip["index-url"] == settings.npm["registry"] == "https://saved.test/"


def test_settings_that_are_broken_name_no_host_and_stop_no_command(person):
    write(person.home / ".cargo/config.toml", "source = 1")
    write(person.home / ".cargo/config", "[[[")
    (person.home / ".npmrc").write_bytes(b"registry=http://[\n")
    assert [host.host for host in read_settings().hosts] == ["pip.test"]


def test_a_symlink_in_the_private_home_is_not_written_through(person, tmp_path):
    folder, outside = make_folder(tmp_path), tmp_path / "outside"
    (home := folder.state / "sandbox/home").mkdir(parents=True)
    outside.mkdir()
    (home / ".config").symlink_to(outside)
    install_settings(read_settings(), folder)
    assert list(outside.iterdir()) == []


@pytest.mark.slow
def test_where_the_settings_name_nothing_the_tools_give_their_defaults(person):
    person.pip_conf.write_text("[global]\nindex-url =\nextra-index-url =\n")
    (person.home / ".npmrc").write_text("")
    found = offered()
    index, files = found["pip"]
    assert index != files
    help_ = subprocess.run(
        [sys.executable, "-m", "pip", "--isolated", "install", "--help"], capture_output=True, text=True
    )
    assert f"https://{index}/" in help_.stdout
    asking = ["npm", "config", "get", "registry", "--no-update-notifier"]
    assert subprocess.run(asking, capture_output=True, text=True, cwd="/").stdout == f"https://{found['npm'][0]}/\n"


def test_cargos_cache_and_gos_own_answer_give_theirs_but_no_tool_in_a_workspace_is_run(person, monkeypatch, tmp_path):
    write(person.home / ".cargo/registry/index/index.cargo.test-1949cf8c/config.json", '{"dl": "https://dl.test/c"}')
    write(tmp_path / "tools/go", "#!/bin/sh\necho https://go.test,direct; echo sums.test\n", 0o755)
    write(tmp_path / "project/bin/go", f"#!/bin/sh\n: > {tmp_path}/ran\n", 0o755)
    (tmp_path / "link").symlink_to(tmp_path / "project/bin")
    monkeypatch.setenv("PATH", f"{tmp_path}/project/bin:{tmp_path}/link:{tmp_path}/tools")
    found = offered(str(tmp_path / "project"))
    assert (found["cargo"], found["Go"]) == (["dl.test", "index.cargo.test"], ["go.test", "sums.test"])
    assert not (tmp_path / "ran").exists()
