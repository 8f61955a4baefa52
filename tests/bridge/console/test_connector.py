"""Who may do what on the connector's page."""

import pytest
from django.contrib.auth.models import Group, Permission, User

from bridge.grants import confirming, granting
from bridge.models import ConnectorGrant
from instructions.models import Workspace
from tests.support.console import text_of


@pytest.fixture
def access(db):
    return {"workspace": Workspace.objects.create(name="project", path="/project", is_default=True).pk, "mode": "auto"}


def ask():
    return confirming.request_grant("client", "Claude", "claude.ai", actor="listener")[1]


@pytest.mark.parametrize(
    ("group", "permission", "allowed"),
    [
        ("Watchers", "", []),
        ("Approvers", "widen_consent", []),
        ("Watchers", "add_connectorgrant", ["confirm", "secret"]),
        ("Watchers", "change_connectorgrant", ["deny all", "revoke"]),
    ],
)
def test_granting_and_revoking_each_need_their_own_permission(client, access, group, permission, allowed):
    user = User.objects.create(username="kim", is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    user.user_permissions.set(Permission.objects.filter(codename=permission))
    client.force_login(user)
    grant, _ = granting.make_secret("old", None, "ask", actor="test")
    posts = {
        "confirm": ("request/", {"code": ask(), "answer": "confirm"}),
        "secret": ("secret/", {"name": "new"}),
        "deny all": ("deny/", {}),
        "revoke": (f"{grant.pk}/revoke/", {}),
    }
    assert client.get("/admin/connector/").status_code == 200
    changed = []
    for name, (page, fields) in posts.items():
        before = list(ConnectorGrant.objects.order_by("pk").values())
        status = client.post(f"/admin/connector/{page}", access | fields).status_code
        assert (status == 403) == (name not in allowed)
        changed += [name] if list(ConnectorGrant.objects.order_by("pk").values()) != before else []
    assert changed == allowed


def test_the_page_says_that_a_read_only_workspace_stays_so(operator, access):
    Workspace.objects.update(mode="read-only")
    fields = access | {"code": ask()}
    assert "read-only: changes are denied" in text_of(operator.post("/admin/connector/request/", fields))
    listed = text_of(operator.post("/admin/connector/request/", fields | {"answer": "confirm"}, follow=True))
    assert ("Claude read-only" in listed, "Its mode is auto once the workspace" in listed) == (True, True)


def test_the_list_has_the_last_use(operator, access):
    grant, _ = granting.make_secret("tunnel", None, "ask", actor="test")
    assert "Never used." in text_of(operator.get("/admin/connector/"))
    used_at = granting.use_grant(grant.pk).used_at
    assert f"Last used {used_at:%Y-%m-%d %H:%M:%S} UTC" in text_of(operator.get("/admin/connector/"))
