"""Connector grants on a real server, asked for as the listener does and confirmed as the person does."""


def request_grant(server, client_name="Claude", redirect_host="claude.ai", client_id="client-1"):
    """A pending request's `id`, `code` and `expires_at`."""
    body = {"client_id": client_id, "client_name": client_name, "redirect_host": redirect_host}
    return server.call("POST", "/connector/requests", body, scope="api")


def confirm(server, code, **access):
    return server.call("POST", "/connector/requests/confirm", {"code": code} | access)


def active_grant(server, **access):
    return confirm(server, request_grant(server)["code"], **access)


def state_of(server, grant):
    return server.call("GET", f"/connector/grants/{grant['id']}", scope="api")["state"]
