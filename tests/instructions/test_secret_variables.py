"""Which variables are secrets, and which values are masked wherever they appear."""

import json
from urllib.parse import quote

import pytest

from conductor.masking import known_values
from conductor.masking.redaction import redact
from conductor.masking.results import holds_mask, mask, mask_bytes
from conductor.masking.variables import is_secret, secrets_in
from instructions.sandbox import environment
from instructions.sandbox.withheld_advice import withheld_advice
from instructions.workspaces import env_files
from instructions.workspaces.models import Workspace
from instructions.workspaces.variables import read_names

pytestmark = pytest.mark.pure

TOKEN = "q7ZxT2mKp9RvB4nLw8YcD3fH"
HEX = "5f4dcc3b5aa765d61d8327deb882cf99a1b2c3d4"
SECRETS = f"""
DB_PASSWORD=swordfish
PGPASSWORD=1234
MYSQL_PWD=root
smtp_pass=a b
GH_PAT=plain
NPM_TOKEN=plain
OPENAI_API_KEY=plain
STRIPE_KEY=plain
clientSecret=plain
TF_VAR_db_password2=/looks/like/a/path
AWS_ACCESS_KEY_ID=AKIAABCDEFGHIJKLMNOP
AWS_SECRET_ACCESS_KEY=/K7MDENG/bPxRfiCYwJalrXUtnFEMI
ANYTHING={TOKEN}
ANYTHING={HEX}
ANYTHING=k3j5h2g8f9d1s7a6q4w0e5r2
ANYTHING=ghp_{"a" * 36}
MONGO=mongodb://ann:password@db/shop
HTTPS_PROXY=http://ann:p%40ss@proxy:3128
https_proxy=ann:pw@proxy:3128
PIP_INDEX_URL=https://{TOKEN}@packages.test/simple
SENTRY_DSN=https://{HEX[:32]}@errors.test/1
DISCORD_WEBHOOK_URL=https://chat.test/hooks/1/a
CONNECTION=Server=db;User Id=ann;Password=hunter22;
JAVA_OPTS=-Xmx1g -Ddb.password=hunter22x9
GIT_CONFIG_VALUE_0=Authorization: Basic YW5uOmh1bnRlcjI=
"""
SETTINGS = f"""
PATH=/usr/bin:/nix/store/k3j5h2g8f9d1s7a6q4w0e5r2k3j5h2g8-node/bin
PATH=node_modules/.bin:/tmp/{TOKEN}/bin
TMPDIR=/var/folders/zz/{TOKEN}/T/
SSH_AUTH_SOCK=/tmp/ssh-XXXXq7ZxT2/agent.1
XAUTHORITY=/run/user/1000/.Xauthority
GOOGLE_APPLICATION_CREDENTIALS=/Users/Ann/key.json
DB_PASSWORD_FILE=/run/secrets/db
PASSWORD_STORE_DIR=/home/ann/store
SUDO_ASKPASS=/usr/bin/ask
GIT_AUTHOR_NAME=Ann Lee
GIT_AUTHOR_EMAIL=ann@example.test
GIT_CONFIG_KEY_0=user.name
SORT_KEY=created_at
DEBUG=true
MAX_TOKENS=4096
TOKENIZERS_PARALLELISM=false
TOKEN_URL=https://login.test/token
KEYBOARD_LAYOUT=de
GITHUB_SHA={HEX}
INVOCATION_ID={HEX[:32]}
GPG_KEY={HEX.upper()}
NEXT_PUBLIC_MAPS_KEY={TOKEN}
HTTPS_PROXY=http://proxy:3128
REMOTE=ssh://git@code.test:22/a
REMOTE=git@code.test:shop/app.git
LS_COLORS=rs=0:di=01;34:ln=01;36:*.tar=01;31
DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus,guid={HEX[:32]}
CC=x86_64-conda-linux-gnu-gcc
MODEL=Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf
MAIN_CLASS=AbstractSingletonProxyFactoryBean2
LANG=en_US.UTF-8
"""


@pytest.fixture(autouse=True)
def _nothing_learned(monkeypatch):
    monkeypatch.setattr(known_values, "_by_source", {})
    monkeypatch.setattr(known_values, "_learned", frozenset())


@pytest.mark.parametrize("line", SECRETS.strip().splitlines())
def test_a_secret_is_known_by_its_name_or_its_shape(line):
    assert is_secret(*line.split("=", 1))


@pytest.mark.parametrize("line", SETTINGS.strip().splitlines())
def test_an_ordinary_setting_is_neither_withheld_nor_masked(line):
    assert not is_secret(*line.split("=", 1))
    assert secrets_in([line.split("=", 1)]) == set()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("DB_PASSWORD=hunter2", {"hunter2"}),
        ("DB_PASSWORD=correcthorsebattery", {"correcthorsebattery"}),
        ("DB_PASSWORD='correct horse battery' # mine", {"correct horse battery"}),
        (f"export ANYTHING = {TOKEN}", {TOKEN}),
        ("URL=postgres://ann:p%40ss-w0rd@db/shop", {"p%40ss-w0rd", "p@ss-w0rd"}),
        (f"# OLD_TOKEN={TOKEN}\nA_TOKEN=first-one\nA_TOKEN=second-one", {TOKEN, "first-one", "second-one"}),
        (f'BROKEN="no end\nA_TOKEN={TOKEN}\nB="x"', {TOKEN}),
        (f'CONFIG="first line\n{TOKEN}\nlast line"', {TOKEN}),
        ("POSTGRES_PASSWORD=postgres\nDB_PASSWORD=Password\nPIN=123456\nA_TOKEN=ab1", set()),
        ("URL=postgres://postgres:postgres@db/shop", set()),
        ("DB_NAME=my_shop_dev\nDB_PASSWORD=my_shop_dev", set()),
        ("ROUTING_KEY=orders.created\nSORT_KEY=created_at\nDEBUG=true", set()),
        ("A_TOKEN=${OTHER_TOKEN}\nAPI_KEY=your-key-here\nA_SECRET=change-me\nB_SECRET=\nC_SECRET", set()),
    ],
)
def test_only_distinctive_values_are_masked_everywhere(text, masked):
    assert set(env_files.secrets_of(text.encode())) == masked


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_env_file_is_read_however_it_was_saved(encoding, line_end):
    text = f"ANYTHING={TOKEN}\n# le mot de passe a été changé\nGH_PAT='déjà-vu-99'\n".replace("\n", line_end)
    assert set(env_files.secrets_of(text.encode(encoding))) == {TOKEN, "déjà-vu-99"}


def test_a_known_value_is_masked_as_programs_print_it():
    value = 'pä"ss\\w0rd/1'
    assert mask(value) == value
    known_values.learn("test", [value])
    for spelled in (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe="")):
        assert mask(f"a{spelled}b\n{spelled}") == "a[masked:secret]b\n[masked:secret]"
    assert holds_mask(mask(value))
    assert redact(f"got {value}") == "got [redacted]"
    for encoding in ("utf-8", "utf-16", "latin-1"):
        assert mask_bytes(f"got {value}".encode(encoding)) == "got [masked:secret]".encode(encoding)


def test_a_flood_of_values_in_one_workspace_leaves_anothers_masked():
    known_values.learn("one", [TOKEN])
    known_values.learn("other", [f"value-{number}!" for number in range(5000)])
    assert mask(f"{TOKEN} value-0! value-4999!") == "[masked:secret] [masked:secret] value-4999!"


@pytest.mark.parametrize(
    ("path", "is_read"),
    [
        *((path, True) for path in (".env", ".env.local", "prod.env", ".envrc", "apps/web/api/.env")),
        *((path, False) for path in (".env.example", "node_modules/a/.env", "a/b/c/d/.env", "notes.txt")),
    ],
)
def test_which_files_are_read(tmp_path, path, is_read):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(f"ANYTHING={TOKEN}\n")
    env_files.learn_secrets(Workspace(path=str(tmp_path)))
    assert (mask(TOKEN) != TOKEN) == is_read


@pytest.mark.parametrize(("target", "is_read"), [("project/settings", True), ("outside", False)])
def test_a_symlink_is_followed_only_inside_the_workspace(tmp_path, target, is_read):
    (root := tmp_path / "project").mkdir()
    (tmp_path / target).write_text(f"ANYTHING={TOKEN}\n")
    (root / ".env").symlink_to(tmp_path / target)
    env_files.learn_secrets(Workspace(path=str(root)))
    assert (mask(TOKEN) != TOKEN) == is_read


def test_a_remembered_folder_is_read_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(env_files, "SETTLING_SECONDS", -1)
    env_files.learn_secrets(workspace := Workspace(path=str(tmp_path)))
    before = tmp_path.stat().st_ctime
    while tmp_path.stat().st_ctime == before:
        (tmp_path / ".env").unlink(missing_ok=True)
        (tmp_path / ".env").write_text(f"ANYTHING={TOKEN}\n")
    env_files.learn_secrets(workspace)
    assert mask(TOKEN) == "[masked:secret]"


def test_a_workspace_gets_the_secrets_that_it_lists_but_never_conductors_own(monkeypatch):
    names = {"AWS_SESSION_TOKEN", "GH_PAT", "NPM_TOKEN", "CONDUCTOR_TOKEN"}
    for name in names:
        monkeypatch.setenv(name, TOKEN)
    assert names & environment.inherited().keys() == set()
    assert names & environment.inherited(["AWS_*", "GH_PAT"]).keys() == {"AWS_SESSION_TOKEN", "GH_PAT"}
    assert names - environment.inherited(["*"]).keys() == {"CONDUCTOR_TOKEN"}


def test_git_is_not_left_counting_a_withheld_setting(monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "http.extraHeader", "VALUE_0": "Accept: text"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert "GIT_CONFIG_COUNT" in environment.inherited()
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", f"Authorization: Bearer {TOKEN}")
    assert "GIT_CONFIG_COUNT" not in environment.inherited()


@pytest.mark.parametrize(
    ("command", "output", "start"),
    [
        ("printenv GH_PAT", "", "GH_PAT may hold a secret"),
        ("python app.py", "KeyError: 'GH_PAT'", "GH_PAT may hold a secret"),
        ("aws s3 ls", "Unable to locate credentials.", "AWS_SECRET_ACCESS_KEY may hold a secret"),
        ("./deploy", "HTTP 401", "Secrets in Conductor's environment"),
        ("curl files.test", "Could not resolve host: files.test", "HTTPS_PROXY may hold a secret"),
        ("printenv NPM_TOKEN; false", "", ""),
        ("printenv OTHER_TOKEN", "", ""),
        ("pytest", 'File "a.py", line 401\n1 failed', ""),
    ],
)
def test_a_failure_that_looks_like_a_withheld_secret_says_how_to_allow_it(monkeypatch, command, output, start):
    secrets = dict.fromkeys(["GH_PAT", "AWS_SECRET_ACCESS_KEY", "NPM_TOKEN"], TOKEN)
    monkeypatch.setattr("os.environ", secrets | {"HTTPS_PROXY": "http://ann:pw@proxy:3128"})
    note = withheld_advice(command, output, ["NPM_*"], network=True)
    assert note.startswith(start)
    assert ("Passed variables" in note) == bool(start)


def test_a_list_of_names_is_read_as_people_type_it():
    assert read_names("GH_PAT, $NPM_TOKEN\r\n\r\n AWS_*\nGH_PAT") == ["GH_PAT", "NPM_TOKEN", "AWS_*"]


@pytest.mark.parametrize(
    ("text", "problem"), [("GH_PAT=abc", "names only"), ("a/b", "not a variable"), ("DATABASE_URL", "Conductor itself")]
)
def test_a_list_that_could_not_work_is_refused(text, problem):
    with pytest.raises(ValueError, match=problem):
        read_names(text)
