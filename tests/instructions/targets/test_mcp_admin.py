"""The console's pages for MCP servers, on a real server."""

import json
import shlex

import pytest
import requests
from django.contrib.auth.models import Permission
from django.utils.html import escape

from instructions.targets.mcp.forms import KEPT
from instructions.targets.mcp.models import McpServer

PAGES = "/admin/instructions/mcpserver"
SECRET = "plain-looking-value"


@pytest.fixture(scope="module")
def signed_in(_shared_server):
    with requests.Session() as session:
        session.trust_env = False
        printed = _shared_server.cli("console").stdout
        session.get(next(word for word in printed.split() if "/signin/" in word))
        session.get(f"{_shared_server.url}{PAGES}/")
        yield session


@pytest.fixture
def post(signed_in, shared):
    def post(url, /, files=None, **fields):
        fields["csrfmiddlewaretoken"] = signed_in.cookies["conductor_csrf"]
        page = signed_in.post(url if url.startswith("http") else f"{shared.url}{PAGES}/{url}", fields, files=files)
        assert page.ok
        # Only text that was pasted and refused comes back, in its box.
        assert SECRET not in page.text.replace(escape(fields.get("text", "")), "", 1)
        return page

    return post


@pytest.fixture
def form(mcp):
    program = {"command": mcp.settings["command"], "args": shlex.join(mcp.settings["args"])}
    return {"name": "odd", "enabled": "on", "timeout_seconds": 60, "_continue": ""} | program


def test_a_secret_is_kept_through_edits_and_never_shown(mcp, shared, post, form):
    page = post("add/", **form, env=f"STAGE={SECRET}\r\nOLD=1")
    assert "@mcp.odd has 11 tools." in page.text
    assert f"STAGE={KEPT}" in page.text
    post(page.url, **form, env=f"STAGE={KEPT}\r\nNEW=a=b")
    mcp.allow()
    given = json.loads(mcp.step("about")["result"])["env"]
    assert (given["STAGE"], given["NEW"], given.get("OLD")) == (SECRET, "a=b", None)
    assert SECRET not in shared.api("GET", "/journal").text

    post(page.url.replace("change", "delete"), post="yes")

    assert shared.call("GET", "/mcp-servers")["count"] == 0


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"name": "Odd One"}, "lower-case letters"),
        ({"url": "https://mcp.example"}, "either a command or a URL"),
        ({"args": "'open"}, "A quote is not closed"),
        ({"env": SECRET}, "Write each line as NAME=value"),
        ({"env": f"A={KEPT}"}, "Type the value of A"),
        ({"headers": f"A: {SECRET}"}, "Headers are for a URL"),
    ],
)
def test_a_bad_form_comes_back_with_advice_and_without_its_secrets(mcp, shared, post, form, fields, advice):
    assert advice in post("add/", **form | {"env": f"A={SECRET}"} | fields).text
    assert shared.call("GET", "/mcp-servers")["count"] == 0


def test_check_connection_is_a_post_that_tries_again_at_once(shared, mcp, signed_in, post, form):
    (mcp.folder / "broken").touch()
    page = post("add/", **form, env=f"API_KEY={SECRET}")
    assert "exited with code 7" in page.text
    assert "a private remark" in page.text
    (mcp.folder / "broken").unlink()
    check = page.url.replace("change", "check_connection")
    assert signed_in.get(check).status_code == 405
    assert "@mcp.odd has 11 tools." in post(check).text
    assert shared.journal("mcpserver.checked")[0]["actor"] == "operator"


def test_a_file_is_uploaded_or_pasted(mcp, post):
    file = json.dumps({"servers": {"Odd": mcp.settings | {"env": {"A": SECRET}}}})
    assert "not valid JSON at line 1" in post("import/", text=file[:-1]).text
    assert "Either choose a file or paste" in post("import/").text
    assert "@mcp.odd has 11 tools." in post("import/", files={"file": ("mcp.json", file.encode("utf-16"))}).text


def test_someone_who_may_only_look_sees_no_secret_and_starts_nothing(client, django_user_model):
    server = McpServer.objects.create(name="odd", command="true", env={"A": SECRET})
    viewer = django_user_model.objects.create(username="viewer", is_staff=True)
    viewer.user_permissions.add(Permission.objects.get(codename="view_mcpserver"))
    client.force_login(viewer)
    page = client.get(f"{PAGES}/{server.pk}/change/").text
    assert "@mcp.odd" in page
    assert SECRET not in page
    for action in ("import", f"{server.pk}/check_connection"):
        assert client.post(f"{PAGES}/{action}/").status_code == 403
