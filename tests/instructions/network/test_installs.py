import os
import ssl
import subprocess
from pathlib import Path

import pytest
import trustme

from tests.support.needs import missing
from tests.support.packages import GREETING, PACKAGE, PackageIndex

pytestmark = pytest.mark.slow

PIP = f"rm -rf libs; python3 -m pip install --no-cache-dir --target libs {PACKAGE}"
NPM = f"rm -rf node_modules package-lock.json ~/.npm; echo {{}} > package.json; npm install {PACKAGE}"
USE = f"PYTHONPATH=libs python3 -c 'import {PACKAGE} as p; print(p.hello())'; node -p 'require(\"{PACKAGE}\").hello()'"


def _knows_env_proxy(node):
    return (
        os.access(node, os.X_OK) and b"--use-env-proxy" in subprocess.run([node, "--help"], capture_output=True).stdout
    )


def test_real_pip_and_npm_use_the_persons_indexes_over_tls_for_one_question(desk):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("pip.test", "npm.test").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := desk.person.home / "company.pem")
    with PackageIndex(tls=tls) as index:
        desk.person.use(index, login="ada:s3cretpassw0rd")
        for file, line in ((desk.person.pip_conf, f"cert = {pem}"), (desk.person.home / ".npmrc", f"cafile={pem}")):
            file.write_text(f"{file.read_text()}{line}\n")
        asked = desk.asked
        desk.start(f"unset REQUESTS_CA_BUNDLE CURL_CA_BUNDLE; {PIP}")
        [question] = desk.questions(1)
        first, offer = question["choices"][:2]
        assert first["id"] == "once", "the key that approves a card takes its first choice"
        assert offer["label"] == "Allow package installs"
        assert offer["detail"].startswith(
            f"Saves for project: {index.pip_host} (pip); {index.npm_host} (npm); and rules"
        )
        assert index.requests == []
        desk.grant(question, offer["id"])
        assert "Successfully installed" in (reply := desk.chat.reply()), reply
        assert (reply := desk.run(f"{NPM} && {USE}")).count(GREETING) == 2, reply
    assert (desk.asked, desk.allowed) == (asked + 1, [index.pip_host, index.npm_host])
    assert not any(headers["Authorization"] for _, headers in index.requests)
    # Backwards, so that it is not masking which hides the password.
    everything = desk.run("(env; cat ~/.config/conductor/{pip.conf,npmrc}) | grep -a '\\.test' | rev")[::-1]
    assert index.pip_url in everything
    assert "s3cret" not in everything


def test_a_look_reports_the_indexes_that_an_install_would_use(desk):
    with PackageIndex() as index:
        desk.person.use(index)
        reply = desk.run("npm config get registry; python3 -m pip config list; env | grep -i _proxy=h", read_only=True)
    assert (index.npm_url in reply, index.pip_url in reply, "_proxy=http" in reply.lower()) == (True, True, False)


@pytest.mark.exhaustive
def test_an_index_on_the_hosts_localhost_asks_for_the_command_that_uses_it(desk):
    with PackageIndex("127.0.0.1", "localhost") as index:
        desk.person.use(index)
        desk.run("sleep 600", tool="jobs/start")
        desk.start(f"{NPM} && {PIP} && {USE}")
        [question] = desk.questions(1)
        assert (question["title"], index.requests) == (f"Connect to {index.pip_host}", []), "one port has one name"
        assert question["detail"].startswith(NPM)
        assert desk.server.cli("approve", question["id"], "--packages").returncode == 0
        assert (reply := desk.chat.reply()).count(GREETING) == 2, reply


def test_in_ask_one_answer_covers_the_install_commands_and_their_hosts(desk):
    chat, asked = desk.new_chat("ask"), desk.asked
    (desk.server.workspace / "package.json").write_text("{}")
    with PackageIndex() as index:
        desk.person.use(index)
        desk.start(f"python3 -m pip install --no-cache-dir --retries 0 --target asked {PACKAGE}", chat)
        [question] = desk.questions(1)
        assert question["kind"] == "step"
        # What is saved is what was shown.
        desk.person.pip_conf.write_text(desk.person.pip_conf.read_text() + "find-links = https://later.test/none\n")
        desk.grant(question, "packages")
        [later] = desk.questions(1)
        assert (later["title"], desk.allowed) == ("Connect to later.test", [index.pip_host, index.npm_host])
        desk.server.call("POST", f"/consents/{later['id']}/deny")
        assert "Successfully installed" in chat.reply()
        desk.start(f"npm install {PACKAGE}", chat)
        assert ": succeeded" in chat.reply()
    assert desk.asked == asked + 2
    for command, options in (("npm run build", {}), ("npm install", {"network": True})):
        desk.start(command, chat, **options)
        [question] = desk.questions(1)
        assert "packages" not in [choice["id"] for choice in question["choices"]]
        desk.server.call("POST", f"/consents/{question['id']}/deny")
        chat.reply()


@pytest.mark.exhaustive
def test_npm_asks_about_nothing_when_it_installs_nothing_and_go_gets_its_proxy(desk):
    asked = desk.asked
    (desk.server.workspace / "package.json").write_text('{"scripts": {"test": "sleep 1"}}')
    (go := desk.person.home / ".config/go/env").parent.mkdir(exist_ok=True)
    go.write_text("GOPROXY=https://ada:s3cret@go.test\n")
    with PackageIndex() as index:
        desk.person.use(index)
        reply = desk.run("rm -rf ~/.npm; CI= npm test && echo $GOPROXY")
    go.unlink()
    assert "\nhttps://go.test\n" in reply
    assert desk.asked == asked


def test_nodes_fetch_goes_through_the_proxy(desk):
    node = next((path for path in os.get_exec_path() if _knows_env_proxy(f"{path}/node")), None)
    if node is None:
        missing("needs Node 24, whose fetch reads the proxy variables")
    desk.allow("docs.test", readable_folders=str(Path(node).resolve().parent))
    assert "the page" in desk.run(
        f"{node}/node -e 'fetch(\"http://docs.test/\").then(r => r.text()).then(console.log)'"
    )


def test_a_failure_at_an_index_with_a_login_says_that_the_login_stayed_outside(desk):
    with PackageIndex() as index:
        desk.person.use(index, login="ada:s3cretpassw0rd")
        desk.allow(index.pip_host)
        assert f"sign in to {index.pip_host}" in desk.run(f"curl -sS --fail {index.pip_url}private/")


@pytest.mark.exhaustive
def test_pip_waits_longer_than_its_own_15_seconds(desk):
    with PackageIndex() as index:
        desk.person.use(index)
        desk.start(PIP.replace("install", "install --retries 0"))
        [question] = desk.questions(1)
        with pytest.raises(TimeoutError):
            desk.relay.expect("browser.deliver", timeout=17, **desk.chat.address)
        desk.grant(question, "once")
        assert "Successfully installed" in desk.chat.reply()
