"""Floods, restarts and old age."""

import pytest

from tests.support import grants
from tests.support.connector import Connector, SignIn, code_on, query_of
from tests.support.server import free_port
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]

CLIENTS = "SELECT name FROM oauth2_provider_application"


def answers_until_limited(send):
    """How many requests were answered as usual before the first 429, and that one."""
    for count in range(100):
        if (answer := send()).status_code == 429:
            return count, answer
    pytest.fail("There is no limit.")


def test_strangers_are_limited_and_lock_nobody_out(own):
    client = own.register().json()
    connected, expired = SignIn(own, client).connected(), SignIn(own, client).connected()
    newest = "id = (SELECT max(id) FROM oauth2_provider_accesstoken)"
    own.sql(f"UPDATE oauth2_provider_accesstoken SET expires = datetime('now', '-1 second') WHERE {newest}")

    assert answers_until_limited(own.register)[0] == 29
    assert "Too many sign-ins" in answers_until_limited(SignIn(own, client).begin)[1].text
    count, refusal = answers_until_limited(lambda: own.rpc("wrong"))
    assert (count, refusal.headers["Retry-After"]) == (60, "60")
    assert answers_until_limited(lambda: connected.refresh(refresh_token="wrong"))[0] == 60

    assert (connected.works, own.rpc(own.make_secret()[0]).status_code) == (True, 200)
    assert (own.rpc(None).status_code, expired.works) == (401, False), "these start a sign-in and a refresh"
    assert expired.keep(expired.refresh()).works
    assert "Over 60 wrong credentials in a minute" in own.output


def test_past_their_number_the_oldest_unconfirmed_registrations_give_way(connector, claude):
    sign_in = SignIn(connector, claude).connected()
    table = "oauth2_provider_application"
    copied = [row[1] for row in connector.sql(f"PRAGMA table_info({table})")]
    copied = ", ".join(set(copied) - {"id", "client_id", "registration_source", "updated"})
    connector.sql(
        f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 450) "
        f"INSERT INTO {table} (client_id, registration_source, updated, {copied}) "
        f"SELECT 'copy ' || n, 'dcr', datetime('now', -n || ' minutes', '-1 hour'), {copied} FROM numbers, {table} "
        "WHERE client_id = ?",
        claude["client_id"],
    )
    connector.sql(f"UPDATE {table} SET updated = '2001-01-01' WHERE client_id = ?", claude["client_id"])
    newest = connector.register().json()
    kept = {row[0] for row in connector.sql(f"SELECT client_id FROM {table} WHERE registration_source = 'dcr'")}
    connector.sql(f"DELETE FROM {table} WHERE client_id LIKE 'copy %'")
    assert (len(kept), "copy 1" in kept, "copy 450" in kept, newest["client_id"] in kept) == (450, True, False, True)
    assert sign_in.works


def test_it_says_that_the_server_is_away_and_carries_on_when_that_is_back_on_another_port(own):
    server, client = own.server, own.register().json()
    connected, waiting, (secret, _) = SignIn(own, client).connected(), SignIn(own, client), own.make_secret()
    waiting.begin()
    assert server.stop() == 0

    for token in (connected.token, secret):
        answer = own.rpc(token)
        assert answer.status_code == 503
        assert "start it with `conductor serve`" in answer.json()["error"]["message"]
        assert str(server.port) not in answer.text
    assert own.rpc(None).status_code == 401
    assert (connected.refresh().status_code, connected.refresh().json()["error"]) == (503, "temporarily_unavailable")
    assert "Conductor is not answering" in SignIn(own, client).begin().text
    assert (waiting.page("/state").json(), waiting.page().status_code) == ({"state": "away"}, 200)

    server.port = free_port()
    server.url = f"http://127.0.0.1:{server.port}"
    server.start()
    assert (connected.works, own.rpc(secret).status_code) == (True, 200)
    assert connected.keep(connected.refresh()).works
    grants.confirm(server, code_on(waiting.page()))
    assert "code" in query_of(waiting.page())


def test_a_restart_keeps_connections_and_prunes_what_leads_nowhere(own):
    def sign_in(name):
        return SignIn(own, own.register(client_name=name).json())

    def age(table, column, client, time):
        key = (
            "client_id"
            if table == "application"
            else "(SELECT client_id FROM oauth2_provider_application WHERE id = application_id)"
        )
        own.sql(
            f"UPDATE oauth2_provider_{table} SET {column} = datetime('now', ?) WHERE {key} = ?",
            time,
            client["client_id"],
        )

    live, idle, revoked = (sign_in(name).connected() for name in ("live", "idle", "revoked"))
    unfinished, stranger, _ = sign_in("unfinished"), sign_in("stranger"), sign_in("new")
    unfinished.begin()
    unfinished.confirm()
    own.server.call("POST", f"/connector/grants/{revoked.grant['id']}/revoke")
    assert own.stop() == 0
    own.sql("UPDATE auth_user SET date_joined = datetime('now', '-16 minutes')")
    age("accesstoken", "expires", idle.client, "-31 days")
    for one, time in ((live, "-400 days"), (revoked, "-400 days"), (idle, "-300 days"), (stranger, "-25 hours")):
        age("application", "updated", one.client, time)

    own.start()
    wait_until(lambda: ("stranger",) not in own.sql(CLIENTS), what="pruning")
    assert sorted(name for (name,) in own.sql(CLIENTS)) == ["idle", "live", "new", "unfinished"]
    for table in ("auth_user", "oauth2_provider_accesstoken", "oauth2_provider_refreshtoken"):
        assert own.sql(f"SELECT count(*) FROM {table}") == [(1,)]
    assert [one.state for one in (live, idle, unfinished)] == ["active", "revoked", "revoked"]
    assert live.works
    assert live.keep(live.refresh()).works
    assert unfinished.page().status_code == 404
    assert SignIn(own, idle.client).connected().works


def test_a_token_never_passes_to_a_new_grant_that_has_its_grants_number(own, start_server):
    client = own.register().json()
    first, second = (SignIn(own, client).connected() for _ in range(2))
    stranger = SignIn(own, client)
    stranger.begin()
    replacement = start_server()
    assert grants.active_grant(replacement, mode="auto")["id"] == first.grant["id"]
    assert (first.works, second.works) == (True, True)
    for name in ("server.json", "tokens.json"):
        (own.server.home / name).write_bytes((replacement.home / name).read_bytes())
    own.server = replacement
    same_client = SignIn(own, client).connected()
    assert same_client.grant["id"] == second.grant["id"]
    assert (first.works, second.works, same_client.works) == (False, False, True)
    assert {old.refresh().json()["error"] for old in (first, second)} == {"invalid_grant"}
    person = SignIn(own, client).connected()
    assert stranger.page("/state").json() == {"state": "active"}, "it has the number of the person's grant"
    assert (query_of(stranger.page())["error"], person.works) == ("access_denied", True)


def test_two_listeners_on_one_data_folder_never_repeat_a_refresh_with_dead_tokens(own):
    sign_in = SignIn(own, own.register().json()).connected()
    first = sign_in.refresh_token
    sign_in.keep(sign_in.refresh())
    with Connector(own.server, "--public-url", own.url) as second:
        own.tunnel.leads_to = second.port
        assert sign_in.keep(sign_in.refresh()).works
        own.tunnel.leads_to = own.port
        assert sign_in.works
    assert sign_in.refresh(refresh_token=first).json()["error"] == "invalid_grant"
