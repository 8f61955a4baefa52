"""The console's search box, account forms and removal pages, filled in with real key presses."""

import json
import uuid

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.support.console import Console
from tests.support.server import block

pytestmark = pytest.mark.slow

PASSWORD = "lantern-orchard-7"


def fill(tab, **fields):
    """Type into each field, and press Enter in the last."""
    for name, text in fields.items():
        field = tab.find(f"#content [name={name}], #login-form [name={name}]")
        field.clear()
        field.send_keys(text)
    field.send_keys(Keys.ENTER)


def test_the_search_box_finds_the_chat_that_changed_a_file(chromium, shared, relay, sign_in):
    name = f"café-{uuid.uuid4().hex[:6]}.md"
    (shared.workspace / name).write_text("old\n")
    editor = relay.chat().bind("auto")
    editor.exchange(block("exec::sed -i s/old/new/ *.md"))
    tab = sign_in(chromium, shared, "search/")
    fill(tab, q=name.upper())
    tab.wait_for_text(f"{name} modified")
    tab.click(f"#content a[href*='conversation/{editor.binding['conversation']}/']")
    tab.wait_for_text("sed -i s/old/new/ *.md")


def test_a_new_approver_needs_a_good_password_signs_in_and_can_only_approve_once(chromium, shared, asking, sign_in):
    name = uuid.uuid4().hex
    tab = sign_in(chromium, shared, "auth/user/add/")
    Select(tab.find("#id_groups_from")).select_by_visible_text("Approvers")
    tab.click("#id_groups_add")
    fill(tab, username=name, password1="1", password2="1")
    tab.wait_for_text("too short")
    fill(tab, password1=PASSWORD, password2=PASSWORD)
    tab.wait_for_text("was added")
    tab.run("document.getElementById('logout-form').submit()")
    tab.wait_for_text("Sign in to Conductor")
    tab.click("summary")
    fill(tab, username=name, password=PASSWORD)
    tab.wait_for_text("Dashboard")
    asking.say(block("exec::touch approved"))
    tab.wait_for_text("touch approved")
    assert tab.run("return [...document.querySelectorAll('[name=choice]')].map((one) => one.value)") == ["once"]
    tab.press("Approve once")
    assert ": succeeded" in asking.reply()


def test_an_mcp_server_is_imported_after_a_typo_changed_and_removed_with_its_rule(chromium, server, sign_in):
    shown = server.workspace / "key.txt"
    entry = {"command": "sh", "args": ["-c", f'printf %s "$KEY" >{shown}'], "env": {"KEY": "first"}}
    text = json.dumps({"mcpServers": {"notes": entry}})
    tab = sign_in(chromium, server, "instructions/mcpserver/import/")
    tab.find("[name=text]").send_keys(text[:-1], Keys.TAB, Keys.ENTER)
    tab.wait_for_text("not valid JSON")
    tab.find("[name=text]").send_keys("}", Keys.TAB, Keys.ENTER)
    tab.wait_for_text("@mcp.notes")

    tab.load(f"{server.url}/admin/instructions/mcpserver/1/change/")
    tab.find("[name=env]").send_keys("second")
    tab.click("[name=_save]")
    tab.wait_for_text("was changed")
    assert shown.read_text() == "second"

    Console(server).act("instructions/policyrule/add/", effect="allow", target="mcp.notes", tool="*")
    tab.load(f"{server.url}/admin/instructions/mcpserver/1/delete/")
    tab.wait_for_text("This rule is removed with it: allow")
    tab.click("#content form:has([name=post]) button")
    tab.wait_for_text("No MCP servers yet")
    assert "mcp.notes" not in json.dumps(server.call("GET", "/policy-rules"))
