"""A server behind TLS, with the nginx configuration that docs/guide/cluster.md gives."""

import json
import re
import ssl
import subprocess
from pathlib import Path

import pytest
import requests
import trustme
from websockets.sync.client import connect

from tests.support.server import block, free_port
from tests.support.services import program
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.deployment]

RECIPE = Path(__file__).parents[2] / "docs/guide/cluster.md"


@pytest.fixture
def proxied(start_server, tmp_path):
    """A server, its public address, and a session that trusts the proxy's certificate."""
    nginx, port = program("nginx", "/usr/sbin"), free_port()
    url = f"https://localhost:{port}"
    server = start_server("auto", env={"CONDUCTOR_PUBLIC_URL": url})
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    recipe = re.search(r"```nginx\n(.*?)```", RECIPE.read_text(), re.DOTALL)[1]
    for written, ours in {
        r"listen 443": f"listen 127.0.0.1:{port}",
        r"server [\d.]+:8722": f"server 127.0.0.1:{server.port}",
        r"/etc/ssl/\S+\.pem": str(tmp_path / "site.pem"),
    }.items():
        recipe = re.sub(written, ours, recipe)
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders} {recipe} }}"
    (tmp_path / "nginx.conf").write_text(main)
    with (
        subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy,
        requests.Session() as session,
    ):
        session.trust_env, session.verify = False, str(tmp_path / "ca.pem")
        try:
            wait_until(lambda: (tmp_path / "nginx.pid").exists(), what="nginx to start")
            yield server, url, session
        finally:
            proxy.terminate()


def test_the_console_pairing_and_the_socket_work_behind_tls(proxied):
    server, url, session = proxied
    link = server.cli("console").stdout.strip()
    assert link.startswith(f"{url}/signin/")
    assert f"{url}/signin/" in server.output
    assert session.get(link).url == f"{url}/admin/"
    assert {cookie.name: cookie.secure for cookie in session.cookies} == {
        "conductor_session": True,
        "conductor_csrf": True,
    }
    form = {"csrfmiddlewaretoken": session.cookies["conductor_csrf"]}
    assert session.post(f"{url}/admin/logout/", form, headers={"Origin": "https://other.invalid"}).status_code == 403
    assert session.post(f"{url}/admin/logout/", form, headers={"Origin": url}).ok

    token = session.post(f"{url}/api/v1/pairings", json={"code": server.cli("pair").stdout.strip()}).json()["token"]
    session.headers["Authorization"] = f"Bearer {token}"
    assert f'"{url}/admin/"' in session.get(f"{url}/api/v1/overview").text
    chat = {"platform": "chatgpt", "conversation_id": "c1"}
    assert session.post(f"{url}/api/v1/bindings", json=chat).ok

    trust = ssl.create_default_context(cafile=session.verify)
    address = f"{url.replace('https', 'wss')}/ws/browser/"
    with connect(address, ssl=trust, proxy=None, origin="moz-extension://popup") as socket:
        socket.send(json.dumps({"type": "hello", "protocol": 1, "token": token, "client_id": "far"}))
        message = {"assistant_message_id": "m1", "raw_text": block("status"), "observed_at": 1}
        socket.send(json.dumps({"type": "browser.final_message"} | chat | message))
        assert [json.loads(socket.recv(60))["type"] for _ in range(3)] == ["hello_ack", "ack", "browser.deliver"]

    large = {"raw_text": "x" * 4 * 2**20}
    session.headers["Authorization"] = f"Bearer {server.token('api')}"
    assert session.post(f"{url}/api/v1/preview", json=large).json() == {"instructions": [], "errors": []}
