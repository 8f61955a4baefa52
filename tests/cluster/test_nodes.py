"""What nodes do in a cluster that is left in peace: two servers, and the nodes `north` and `south`."""

import json
import re
import types
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from tests.support.cluster import Cluster
from tests.support.server import block, blocks
from tests.support.services import PASSWORD
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.deployment]


@pytest.fixture(scope="module")
def _site(tmp_path_factory, postgres, installed_database):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), postgres, postgres.create(installed_database), 5)
    members = {
        "one": cluster.server(),
        "two": cluster.server(),
        "north": cluster.worker("north", pools=["linux", "fast"], env={"PGPASSWORD": PASSWORD}),
        "south": cluster.worker("south", pools=["linux"]),
        "careful": cluster.worker("careful", mode="ask"),
    }
    try:
        cluster.start(*members.values())
        yield types.SimpleNamespace(cluster=cluster, **members)
    finally:
        cluster.close()


@pytest.fixture
def site(_site):
    yield _site
    _site.cluster.query("DELETE FROM instructions_policyrule WHERE NOT looking")


def states(message):
    return [step["state"] for step in message["instructions"]]


def results(message):
    assert set(states(message)) == {"succeeded"}, message
    return [step["result"].strip() for step in message["instructions"]]


def bound(server, **fields):
    """The fields that send a script's message into a newly bound conversation, and its binding."""
    address = {"platform": "test", "conversation_id": uuid.uuid4().hex}
    return address, server.call("POST", "/bindings", address | fields)


def test_a_node_notices_that_a_file_which_the_chat_saw_has_changed(site):
    address, _ = bound(site.one, nodes=["north"])
    site.one.submit(block("@north::files/write::watched.txt\none"), **address)
    site.two.submit(block("@north::exec::echo two > watched.txt"))
    reply = site.two.submit(block("@north::status"), **address)["reply"]
    assert re.search(r"- watched.txt in \S*north\S* has changed", reply), reply


def test_a_node_runs_commands_and_file_tools_in_its_own_workspace(site):
    message = site.one.submit(
        blocks("@north::files/write::a.txt\nhello", "@north::exec::cat a.txt", "@south::exec::pwd")
    )
    assert results(message)[1:] == ["hello", str(site.south.workspace)]
    assert [(place.workspace / "a.txt").exists() for place in (site.north, site.south, site.one)] == [
        True,
        False,
        False,
    ]


def test_a_pool_spreads_messages_and_keeps_each_on_one_node(site):
    seen = set()
    for _ in range(40):
        (folder,) = set(results(site.one.submit(blocks(*["@pool.linux::status"] * 3))))
        seen.add(folder)
        if len(seen) == 2:
            break
    assert len(seen) == 2


@pytest.mark.parametrize("first", ["@north", "@pool.fast"])
def test_a_pool_prefers_the_node_that_the_message_already_uses(site, first):
    for _ in range(6):
        assert len(set(results(site.two.submit(blocks(f"{first}::status", "@pool.linux::status"))))) == 1


@pytest.mark.parametrize(
    ("nodes", "reached"),
    [
        ([], []),
        (["south"], ["south", "pool.linux"]),
        (["pool.fast"], ["north", "pool.fast", "pool.linux"]),
        (["@careful"], ["careful"]),
    ],
)
def test_a_chat_reaches_and_is_told_of_only_the_nodes_that_its_binding_lists(site, nodes, reached):
    address, _ = bound(site.one, nodes=nodes)
    (described,) = results(site.two.submit(block("describe"), **address))
    for target in ("north", "south", "careful", "pool.linux", "pool.fast"):
        assert (f"- @{target}:" in described) == (target in reached)
        message = site.two.submit(block(f"@{target}::status"), **address)
        assert [error["code"] for error in message["errors"]] == ([] if target in reached else ["unknown_target"])


def test_a_pool_picks_only_among_the_nodes_in_reach(site):
    address, _ = bound(site.one, nodes=["south"])
    for _ in range(6):
        assert str(site.south.workspace) in results(site.one.submit(block("@pool.linux::status"), **address))[0]


def test_only_an_operator_gives_a_chat_nodes_and_only_ones_that_exist(site):
    address, binding = bound(site.one, nodes=["north"])
    path = f"/bindings/{binding['id']}"
    assert site.one.api("PATCH", path, {"nodes": ["south"]}, scope="browser").status_code == 403
    unknown = site.one.api("PATCH", path, {"nodes": ["west"]})
    assert unknown.status_code == 422
    assert "careful, north, pool.fast, pool.linux, south" in unknown.json()["message"]
    assert site.one.call("POST", "/bindings", address, scope="browser")["nodes"] == ["north"]
    assert site.one.call("PATCH", path, {"nodes": []}, scope="browser")["nodes"] == []


def test_a_stricter_node_asks_with_its_own_diff_and_any_server_takes_the_answer(site):
    (site.careful.workspace / "notes.txt").write_text("only on this node\n")
    message = site.one.submit(block("@careful::files/write::notes.txt\nnew"))
    assert message["state"] == "waiting"
    consent = site.two.wait_for_consent()
    assert "-only on this node" in consent["detail"]
    site.two.call("POST", f"/consents/{consent['id']}/grant")
    assert states(site.one.settled(message)) == ["succeeded"]
    assert (site.careful.workspace / "notes.txt").read_text() == "new\n"


def test_a_node_taken_out_of_a_binding_runs_nothing_that_was_waiting(site):
    address, binding = bound(site.one, nodes=["north"], mode="ask")
    message = site.one.submit(block("@north::exec::touch late"), **address)
    site.two.call("PATCH", f"/bindings/{binding['id']}", {"nodes": []})
    site.two.call("POST", f"/consents/{site.two.wait_for_consent()['id']}/grant")
    assert states(site.one.settled(message)) == ["failed"]
    assert not (site.north.workspace / "late").exists()


@pytest.mark.parametrize(
    ("rule", "instruction", "effect"),
    [
        (("deny", "conductor"), "@north::exec::rm x", "deny"),
        (("ask", "conductor"), "@pool.linux::exec::rm x", "ask"),
        (("deny", "north"), "@pool.fast::exec::rm x", "deny"),
        (("deny", "pool.fast"), "@north::exec::rm x", "deny"),
        (("deny", "north"), "@south::exec::rm x", "allow"),
        (("deny", "north"), "@conductor::exec::rm x", "allow"),
        (("allow", "conductor"), "@careful::exec::rm x", "ask"),
        (("allow", "careful"), "@careful::exec::rm x", "allow"),
        pytest.param(("allow", "north"), "@careful::exec::git status", "allow", id="starter rules hold on nodes"),
    ],
)
def test_restrictions_follow_a_machine_under_every_name_and_permissions_stay_put(site, rule, instruction, effect):
    site.one.call("POST", "/policy-rules", {"effect": rule[0], "target": rule[1], "tool": "exec", "pattern": "rm"})
    (previewed,) = site.two.call("POST", "/preview", {"raw_text": block(instruction)})["instructions"]
    assert previewed["effect"] == effect


@pytest.mark.parametrize("target", ["conductor", "north", "pool.fast"])
def test_a_search_on_a_node_withholds_what_a_rule_keeps_from_reading(site, target):
    (site.north.workspace / "vault.txt").write_text("needle in the vault\n")
    (site.north.workspace / "open.txt").write_text("needle in the open\n")
    site.one.call(
        "POST", "/policy-rules", {"effect": "deny", "target": target, "tool": "files/read", "pattern": "vault*"}
    )
    (found,) = results(site.one.submit(block("@north::files/search::needle")))
    assert "in the open" in found
    assert "in the vault" not in found


def test_any_server_undoes_a_message_on_every_machine_that_it_changed(site):
    places = {"north": site.north, "south": site.south, "conductor": site.one}
    for server in (site.one, site.two):
        message = site.one.submit(blocks(*(f"@{name}::files/write::{name}.new\nx" for name in places)))
        assert len(results(message)) == 3
        undone = server.call("POST", f"/messages/{message['id']}/undo")
        assert (
            undone.items() >= {"restored": ["conductor.new", "north.new", "south.new"], "kept": [], "note": ""}.items()
        )
        assert not [path for place in places.values() for path in place.workspace.glob("*.new")]


def test_plans_diffs_and_redo_are_made_on_the_node_that_has_the_files(site):
    (site.north.workspace / "far").write_text("old\n")
    message = site.one.submit(blocks("@north::exec::echo new > far; touch $'\\xff'", "@south::files/write::near\nx"))
    route = f"/messages/{message['id']}"
    diff = site.two.call("GET", f"{route}/diff")
    assert ([file["path"] for file in diff["files"]], "-old\n+new\n" in diff["patch"]) == (
        ["far", "\\xff", "near"],
        True,
    )
    shown = site.two.call("POST", f"{route}/undo", {"dry_run": True})
    (site.south.workspace / "near").write_text("by hand")
    assert site.two.api("POST", f"{route}/undo", {"plan": shown["plan"]}).json()["code"] == "plan_changed"
    assert (site.north.workspace / "far").read_text() == "new\n"
    shown = site.two.call("POST", f"{route}/undo", {"dry_run": True})
    assert site.one.call("POST", f"{route}/undo", {"plan": shown["plan"], "choose": shown["kept"]})["complete"]
    assert ((site.north.workspace / "far").read_text(), (site.south.workspace / "near").exists()) == ("old\n", False)
    assert site.two.call("POST", f"{route}/redo")["restored"] == ["\\xff", "far", "near"]
    assert (site.south.workspace / "near").read_text() == "by hand"
    assert site.cluster.query("SELECT * FROM instructions_undorequest") == []


def test_either_server_cancels_a_step_that_runs_on_a_node(site):
    message = site.one.submit(blocks("@north::exec::touch begun; sleep 600", "@north::exec::touch never"), wait=0)
    wait_until((site.north.workspace / "begun").exists)
    site.two.call("POST", f"/messages/{message['id']}/cancel")
    assert states(site.one.settled(message)) == ["interrupted", "skipped"]


def test_a_job_belongs_to_its_node_and_a_server_can_stop_it(site):
    (started,) = results(site.one.submit(block("@south::jobs/start::echo serving; sleep 600")))
    job = started.split()[1]
    on_south, on_north = results(site.two.submit(blocks(f"@south::jobs/output::{job}", "@north::jobs/list")))
    assert "serving" in on_south
    assert on_north == "This workspace has no jobs."
    site.two.call("POST", f"/jobs/{job}/stop")
    waiting = json.dumps({"id": int(job), "wait_seconds": 60})
    assert "was stopped" in results(site.one.submit(block(f"@south::jobs/output::{waiting}")))[0]


def test_more_waiting_steps_than_pooled_connections_leave_a_node_free(site):
    job = int(results(site.one.submit(block("@south::jobs/start::echo up; sleep 600")))[0].split()[1])
    text = block(f"@south::jobs/output::{json.dumps({'id': job, 'wait_seconds': 120})}")
    waiting = [site.one.submit(text, wait=0) for _ in range(24)]
    running = "SELECT count(*) FROM instructions_instruction WHERE state = 'running'"
    wait_until(lambda: site.cluster.query(running) == [(24,)])
    assert results(site.two.submit(block(f"@south::jobs/stop::{job}")))
    assert all(results(site.two.settled(message)) for message in waiting)


def test_a_nodes_file_is_downloaded_from_any_server(site):
    (site.north.workspace / "data.bin").write_bytes(data := bytes(range(256)))
    (step,) = site.one.submit(block("@north::files/attach::data.bin"))["instructions"]
    key = step["artifacts"][0]["key"]
    assert site.two.api("GET", f"/artifacts/{key}").content == data


def test_a_command_on_a_node_finds_no_way_to_the_clusters_stores(site):
    # The command reads /proc only if that is the sandbox's own, which lists nothing but what the command started.
    outside = Path("/proc/self/ns/pid").readlink()
    is_own = f"[ /proc/$$ -ef /proc/self ] && [ \"$(readlink /proc/self/ns/pid)\" != '{outside}' ]"
    look = f"{is_own} && env && cat /proc/*/environ /proc/*/cmdline"
    ports = (site.cluster.postgres.port, site.cluster.redis.port)
    probes = [f"(: </dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo open || echo closed" for port in ports]
    message = site.one.submit(
        blocks(f"@north::exec::{{ {look}; }} > seen; true", *(f"@north::exec::{p}" for p in probes))
    )
    assert results(message)[1:] == ["closed", "closed"]
    seen = (site.north.workspace / "seen").read_text()
    assert "PATH=" in seen
    assert not [secret for secret in (PASSWORD, *site.cluster.env.keys(), site.cluster.redis.url) if secret in seen]


def test_a_browser_gets_its_reply_from_whichever_server_it_comes_back_to(site, connect_relay):
    first = connect_relay(site.one)
    chat = first.chat().bind("auto", nodes=["north"])
    text = block("@north::exec::until [ -e go ]; do sleep 0.05; done; echo finished")
    chat.say(text, id="m1")
    first.close()
    chat.relay = connect_relay(site.two, client_id=first.client_id, token=first.token)
    assert chat.say(text, id="m1")["duplicate"]
    (site.north.workspace / "go").touch()
    assert "finished" in chat.reply()
    assert not chat.relay.unread()


def test_a_console_session_from_one_server_holds_on_the_other(site):
    with requests.Session() as browser:
        browser.trust_env = False
        browser.get(site.one.cli("console").stdout.strip())
        assert browser.get(f"{site.two.url}/admin/", allow_redirects=False).status_code == 200


def test_a_message_that_waited_for_its_conversation_is_judged_by_the_binding_as_it_is_then(site):
    address, binding = bound(site.one)
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ThreadPoolExecutor(1) as pool, site.cluster.postgres.connect(site.cluster.database) as other:
        with other.transaction():
            other.execute("SELECT FROM instructions_conversation WHERE id = %s FOR UPDATE", [binding["conversation"]])
            other.execute("UPDATE instructions_binding SET mode = 'read-only' WHERE id = %s", [binding["id"]])
            sent = pool.submit(site.two.submit, block("files/write::never.txt\nx"), **address)
            wait_until(lambda: site.cluster.query(waiting))
        assert sent.result()["state"] == "rejected"


def test_a_message_that_a_resume_did_not_see_still_runs(site):
    site.one.call("POST", "/pause")
    message = site.two.submit(block("@north::status"))
    # What is left when the resume's transaction and the message's overlap.
    site.cluster.query("DELETE FROM instructions_hold")
    assert message["state"] == "waiting"
    assert states(site.two.settled(message)) == ["succeeded"]


def test_doctor_finds_redis_and_the_nodes_well(site):
    done = site.one.cli("doctor")
    lines = {" ".join(line.split()) for line in done.stdout.splitlines()}
    assert {"ok Redis It answers", "ok Nodes 3 online"} <= lines
    assert (done.returncode, PASSWORD in done.stdout) == (0, False)


def test_status_lists_the_nodes(site):
    nodes = site.one.call("GET", "/status")["nodes"]
    assert [(node["name"], node["online"], node["pools"]) for node in nodes] == [
        ("careful", True, []),
        ("north", True, ["fast", "linux"]),
        ("south", True, ["linux"]),
    ]


@pytest.mark.parametrize(
    ("arguments", "env", "complaint"),
    [
        (["worker", "--node", "west"], {"REDIS_URL": ""}, "set DATABASE_URL and REDIS_URL"),
        (["worker", "--node", "claude"], {}, "is reserved"),
        (["worker", "--node", "pool.West"], {}, "lower-case letters"),
        (["worker", "--node", "north"], {}, "has that name with the folder"),
        (["serve", "--port", "0"], {"REDIS_URL": ""}, "Another Conductor is using this database"),
    ],
)
def test_a_process_that_cannot_join_says_why(site, tmp_path, arguments, env, complaint):
    env = env | {"CONDUCTOR_HOME": str(tmp_path / "data")}
    refused = site.one.cli(*arguments, "--workspace", site.south.workspace, env=env)
    assert refused.returncode == 1
    assert complaint in refused.stderr
    assert len(refused.stderr.splitlines()) == 1


def test_a_node_asks_about_a_host_and_its_job_says_that_it_has_no_preview(site):
    address, binding = bound(site.one, nodes=["north"])
    message = site.one.submit(block("@north::exec::curl -sS http://docs.test/"), wait=0, **address)
    question = site.two.wait_for_consent()
    assert question["title"] == "Connect to docs.test"
    site.two.call("POST", f"/consents/{question['id']}/deny")
    assert "The person refused the connection to docs.test" in site.one.settled(message)["reply"]

    site.one.submit(block("@north::jobs/start::echo up; sleep 600"), **address)
    refusal = site.one.api("POST", f"/jobs/{site.one.call('GET', '/jobs')[0]['id']}/preview").json()
    assert (refusal["code"], "on the node north" in refusal["message"]) == ("other_node", True)
    site.one.call("DELETE", f"/bindings/{binding['id']}")
