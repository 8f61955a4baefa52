import hashlib
import os
import re
import ssl
import subprocess
import time

import pytest
import trustme

from tests.support.console import text_of
from tests.support.packages import Person, Site
from tests.support.server import CONDUCTOR, block, free_port
from tests.support.upstream import LOGIN, Upstream
from tests.support.waiting import wait_until

FETCH = "curl -sS http://docs.test/"
TUNNEL = "curl -sS --proxytunnel http://docs.test/"


@pytest.mark.parametrize("fetch", [FETCH, TUNNEL], ids=["plain", "tunnel"])
def test_a_new_host_asks_while_the_connection_waits_and_once_lasts_for_the_command(desk, fetch):
    desk.start(f"{fetch} && {fetch}")
    [question] = desk.questions(1)
    assert (question["kind"], question["title"]) == ("network", "Connect to docs.test")
    assert question["detail"] == f"{fetch} && {fetch}"
    assert [choice["id"] for choice in question["choices"]] == ["once", "always"]
    assert (desk.upstream.requests, desk.person.lookups.read_text()) == ([], "")
    desk.grant(question, "once")
    assert desk.chat.reply().count("the page") == 2
    assert desk.state_of(question) == "used"

    desk.start(fetch)
    desk.grant(*desk.questions(1), "always")
    assert "the page" in desk.chat.reply()
    assert desk.allowed == ["docs.test"]
    asked = desk.asked
    assert "the page" in desk.run(fetch)
    assert desk.asked == asked
    assert desk.server.journal("network.reached")[0]["facts"]["destination"] == "docs.test"


def test_a_refusal_reaches_the_model_and_a_retry_does_not_ask_again(desk):
    asked = desk.asked
    desk.start(f"{TUNNEL}; {TUNNEL}")
    desk.server.call("POST", f"/consents/{desk.questions(1)[0]['id']}/deny", {"reason": "Use the local docs."})
    reply = desk.chat.reply()
    assert reply.count("The person refused the connection to docs.test. They said: Use the local docs.") == 1
    assert '"network": true' not in reply
    assert (desk.asked, desk.upstream.requests, desk.person.lookups.read_text()) == (asked + 1, [], "")
    facts = desk.server.journal("network.refused")[0]["facts"]
    assert (facts["destination"], facts["reason"]) == ("docs.test", "denied")


def test_parallel_connections_make_one_question_and_always_settles_another_chats(desk):
    asked, other = desk.asked, desk.new_chat()
    desk.start(f"for n in 1 2 3 4 5 6; do {FETCH} & done; wait")
    [first] = desk.questions(1)
    desk.start(FETCH, other)
    second = desk.questions(2)[1]
    assert first["origin"] != second["origin"]
    desk.grant(second, "always")
    assert (desk.chat.reply().count("the page"), other.reply().count("the page")) == (6, 1)
    assert (desk.asked, desk.state_of(first)) == (asked + 2, "cancelled")


def test_once_is_for_one_command_and_one_host(desk):
    other = desk.new_chat()
    desk.start(f"{FETCH}; curl -sS http://docs.test:8080/")
    desk.grant(*desk.questions(1), "once")
    [port] = desk.questions(1)
    desk.start(FETCH, other)
    again = desk.questions(2)[1]
    assert (port["title"], again["title"]) == ("Connect to docs.test:8080", "Connect to docs.test")
    for question in (port, again):
        desk.server.call("POST", f"/consents/{question['id']}/deny")
    assert (desk.chat.reply().count("the page"), other.reply().count("the page")) == (1, 0)


def test_a_question_goes_with_the_client_that_gave_up(desk):
    wait = "until [ -e {0} ]; do sleep 0.02; done; rm {0}"
    desk.start(f"{FETCH} & {wait.format('give-up')}; kill $!; {wait.format('retry')}; {FETCH}")
    [question] = desk.questions(1)
    (desk.server.workspace / "give-up").touch()
    wait_until(lambda: desk.state_of(question) == "cancelled")
    (desk.server.workspace / "retry").touch()
    desk.grant(*desk.questions(1), "once")
    reply = desk.chat.reply()
    assert "had not answered" in reply
    assert "the page" in reply


@pytest.mark.parametrize("tool", ["exec", "jobs/start"])
def test_a_question_goes_with_its_command(desk, tool):
    chat = desk.new_chat()
    desk.start(FETCH, chat, tool)
    [question] = desk.questions(1)
    assert "Connect to docs.test" in text_of(
        desk.console.page(f"instructions/conversation/{chat.overview()['id']}/change/")
    )
    desk.server.call("DELETE", f"/bindings/{chat.binding['id']}")
    wait_until(lambda: desk.state_of(question) == "cancelled")
    assert desk.server.api("POST", f"/consents/{question['id']}/grant", {"choice": "always"}).status_code == 409
    assert desk.allowed == []


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_question_does_not_outlive_a_killed_server(start_server, tmp_path):
    server = start_server("auto", Person(tmp_path / "home").env)
    server.submit(block(f"exec::{FETCH}"), wait=0)
    server.wait_for_consent()
    server.kill()
    server.start()
    wait_until(lambda: not server.pending_consents())


def test_the_persons_thinking_is_not_the_commands_time(desk):
    desk.start(f"{FETCH}; sleep 60", timeout_seconds=2)
    [question] = desk.questions(1)
    time.sleep(2.5)
    desk.grant(question, "once")
    reply = desk.chat.reply()
    assert "the page" in reply
    assert "timed out after 2 s" in reply


@pytest.mark.exhaustive
def test_the_run_command_says_that_a_host_waits_for_the_person(desk):
    desk.server.call("POST", "/policy-rules", {"effect": "allow", "tool": "exec", "pattern": "curl"})
    (desk.server.workspace / "message").write_text(block(f"exec::{FETCH}"))
    options = {"env": desk.server.env, "cwd": desk.server.workspace, "text": True}
    with subprocess.Popen(
        [CONDUCTOR, "run", "message"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    ) as run:
        assert run.stderr.readline().startswith("Waiting for you")
        [question] = desk.questions(1)
        assert question["kind"] == "network"
        desk.grant(question, "once")
        assert "the page" in run.stdout.read()


def test_a_scripts_token_cannot_allow_a_host(desk):
    desk.start(FETCH)
    [question] = desk.questions(1)
    assert desk.server.api("POST", f"/consents/{question['id']}/grant", scope="api").status_code == 403
    assert "Connect to docs.test" in text_of(desk.console.page())
    desk.console.act(f"conductor/consent/{question['id']}/grant/", choice="once")
    assert "the page" in desk.chat.reply()


def test_a_name_that_leads_to_loopback_is_refused_until_the_address_is_listed(desk, site):
    fetch = f"curl -sS --fail http://direct.test:{site.port}/"
    desk.allow(f"direct.test:{site.port}", "inside.test", f"127.0.0.1:{free_port()}")
    assert "leads to a loopback, private or link-local address" in desk.run(fetch)
    assert "leads to a loopback" in desk.run("curl -sS http://inside.test/")
    assert (site.requests, desk.upstream.requests) == ([], [])
    desk.allow(f"direct.test:{site.port}", f"127.0.0.1:{site.port}")
    assert "the page" in desk.run(fetch)
    assert desk.upstream.requests == []
    desk.allow(f"inside.test:{site.port}", f"127.0.0.1:{site.port}")
    assert "the page" in desk.run(fetch.replace("direct", "inside"))
    assert len(desk.upstream.requests) == 1


def test_a_port_of_the_hosts_loopback_is_refused_unasked_until_it_is_listed(desk, site):
    asked, spellings = desk.asked, ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"]
    by_proxy = "; ".join(f"curl -sS -g --noproxy '' http://{host}:{site.port}/" for host in spellings)
    direct = f"curl -sS http://localhost:{site.port}/"
    assert desk.run(f"{by_proxy}; {direct}").count("Conductor: ") == 4
    assert site.requests == []
    desk.allow(f"127.0.0.1:{site.port}", f"localhost:{site.port}")
    assert desk.run(f"{by_proxy}; {direct}").count("the page") == 5
    desk.allow()
    assert "the page" not in desk.run(direct)
    assert desk.asked == asked


def test_the_workspaces_own_localhost_needs_no_question_with_or_without_the_proxy(desk):
    asked = desk.asked
    (desk.server.workspace / "own.txt").write_text("our own\n")
    desk.run("python3 -m http.server 8000 --bind 127.0.0.1", tool="jobs/start")
    url = "http://localhost:8000/own.txt"
    reply = desk.run(f"curl -sv --retry 20 --retry-connrefused --retry-delay 1 {url} 2>&1; curl -s --noproxy '' {url}")
    assert reply.count("our own") == 2
    assert "> GET /own.txt" in reply
    assert desk.asked == asked


def test_only_a_sandboxed_command_that_may_change_things_has_the_proxy(desk):
    desk.allow("docs.test")
    proxy = desk.run("echo $http_proxy").partition("http://")[2].split()[0]
    assert "upstream-pass" not in desk.run("env | grep -i proxy | rev")[::-1]
    # That command has ended, and its address with it.
    assert "the page" not in desk.run(f"curl -sS --proxy http://{proxy} http://docs.test/")
    for fetch in (FETCH.replace("docs.test", proxy), "echo ${http_proxy:-no proxy}"):
        assert re.search("Failed to connect|no proxy\n", desk.run(fetch, read_only=True))
    assert desk.upstream.requests == []


def test_every_request_on_a_kept_connection_is_judged_and_its_host_header_is_the_urls(desk):
    desk.allow("docs.test", "*.cdn.test")
    desk.start("curl -sS -H 'Host: other.test' http://docs.test/a?b=1 http://a.cdn.test/ http://other.test/")
    [question] = desk.questions(1)
    desk.server.call("POST", f"/consents/{question['id']}/deny")
    assert desk.chat.reply().count("the page") == 2
    assert [(line, headers["Host"]) for line, headers in desk.upstream.requests] == [
        ("GET http://docs.test/a?b=1 HTTP/1.1", "docs.test"),
        ("GET http://a.cdn.test/ HTTP/1.1", "a.cdn.test"),
    ]


def test_large_bodies_pass_whole_in_both_directions(desk, site):
    desk.allow("docs.test")
    site.pages["/"] = ("application/octet-stream", data := os.urandom(8_000_000))
    reply = desk.run(f"{TUNNEL} | curl -sS --data-binary @- http://docs.test/ | sha256sum")
    assert hashlib.sha256(data).hexdigest() in reply


def test_failures_name_their_cause(desk):
    port = free_port()
    desk.allow("blocked.test", "unknown.test", f"direct.test:{port}", f"127.0.0.1:{port}", "x.direct.test")
    urls = f"http://blocked.test/ http://unknown.test/ http://direct.test:{port}/ http://x.direct.test/"
    reply = desk.run(f"curl -sS --proxytunnel {urls}")
    assert "blocked.test is allowed, but could not be reached. The upstream proxy answered 403." in reply
    assert "the page" in reply, "a name that only the upstream proxy knows"
    assert f"direct.test:{port} is allowed, but could not be reached. Cause: Connection refused." in reply
    assert "x.direct.test is allowed, but could not be reached. Its name was not found." in reply


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_proxy_speaks_tls_to_an_upstream_proxy_and_for_a_request_with_a_whole_https_url(
    start_server, tmp_path, site
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "docs.test").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := tmp_path / "company.pem")
    with Upstream(tls) as upstream, Site(site.pages, tls=tls) as upstream.leads_to:
        proxy = {"https_proxy": f"https://{LOGIN}@127.0.0.1:{upstream.port}", "SSL_CERT_FILE": str(pem)}
        server = start_server("auto", Person(tmp_path / "home").env | proxy)
        fetch = "curl -sS --request-target https://docs.test/ http://docs.test/"
        message = server.submit(block(f"exec::{fetch}"), wait=0)
        server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant")
        assert "the page" in server.settled(message)["reply"]
    assert [line for line, _ in upstream.requests] == ["CONNECT docs.test:443 HTTP/1.1"]


def test_a_bad_request_to_the_proxy_is_refused_unasked(desk):
    asked, lines = desk.asked, ["GET /", "CONNECT docs.test", "CONNECT a:99999", "GET ftp://docs.test/"]
    heads = [*(rf"{line} HTTP/1.1\r\nHost: x\r\n\r\n" for line in lines), r"\x16\x03"]
    connect = "a=${http_proxy#http://}; exec 3<>/dev/tcp/${a/://}"
    sends = (f"{connect}; printf '{head}' >&3; head -1 <&3" for head in heads)
    assert desk.run("\n".join(sends)).count("HTTP/1.1 400") == len(heads)
    assert desk.asked == asked


def test_a_command_that_tries_many_hosts_puts_three_questions_at_a_time(desk):
    desk.start("for n in 1 2 3 4 5; do curl -sS http://n$n.test/ & done; wait")
    for count in (3, 2):
        for question in desk.questions(count):
            desk.server.call("POST", f"/consents/{question['id']}/deny")
    assert desk.chat.reply().count("[The person refused") == 5


def test_the_console_refuses_a_line_that_is_no_host(desk):
    assert "https://docs.test/a is not a host" in desk.allow("https://docs.test/a")
    desk.allow("Docs.Test.", "docs.test", "[0::1]:5432")
    assert desk.allowed == ["docs.test", "[::1]:5432"]
