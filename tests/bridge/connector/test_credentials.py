"""Checking credentials, with the server's answers held back."""

import threading

import anyio
import pytest
from starlette.testclient import TestClient

from bridge.connector import grants
from bridge.connector.credentials import WAITING_STRANGERS, Credentials, Flooded, Issued
from bridge.connector.gate import Gate
from bridge.hosts.adapters import tool_server


def test_a_full_queue_of_strangers_refuses_more_and_holds_up_no_known_credential(monkeypatch):
    released = threading.Event()

    def grant_of_secret(secret):
        if secret == "secret":
            return 1
        released.wait(60)
        return None

    monkeypatch.setattr(grants, "grant_of_secret", grant_of_secret)
    monkeypatch.setattr(grants, "state_of", lambda *_: "active")

    async def flood():
        credentials = Credentials({"token": Issued(2, "client", usable=True)}.get)
        assert await credentials.grant_of("secret") == 1
        async with anyio.create_task_group() as strangers:
            try:
                for number in range(1 + WAITING_STRANGERS):
                    strangers.start_soon(credentials.grant_of, f"wrong {number}")
                await anyio.wait_all_tasks_blocked()
                with pytest.raises(Flooded):
                    await credentials.grant_of("one more")
                assert [await credentials.grant_of(right) for right in ("secret", "token")] == [1, 2]
            finally:
                released.set()
        assert await credentials.grant_of("one more") is None

    anyio.run(flood)


def test_a_frozen_server_does_not_keep_a_request_past_its_deadline(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(grants, "grant_of_secret", lambda secret: released.wait(60) and None)
    monkeypatch.setattr(tool_server, "GIVE_UP_SECONDS", 0.1)
    gate = Gate(8723, None, Credentials(None), mcp=None, sign_in=None)
    try:
        answer = TestClient(gate).post("http://127.0.0.1:8723/mcp", headers={"Authorization": "Bearer secret"})
    finally:
        released.set()
    assert (answer.status_code, answer.json()["error"]["message"]) == (503, grants.AWAY)
