"""Roles and tasks over REST, with a minimal browser playing their members."""

from tests.support.rounds import opened_by
from tests.support.waiting import wait_until


def make_role(server, *members, name="reviewer", **fields):
    """A member is a platform, or its whole object."""
    members = [{"platform": member} if isinstance(member, str) else member for member in members]
    return server.call("POST", "/roles", {"name": name, "members": members} | fields)


def add_group(server, *tasks, role="reviewer", **fields):
    """Each is "NAME", or "NAME after A B". Return the tasks by name."""
    specs = [task.partition(" after ") for task in tasks]
    given = [{"name": name, "task": f"Do {name}.", "role": role, "after": after.split()} for name, _, after in specs]
    group = server.call("POST", "/task-groups", {"tasks": given} | fields, scope="api")
    return {task["name"]: task for task in group["tasks"]}


def read_task(server, task):
    return server.call("GET", f"/tasks/{task['id']}", scope="api")


def task_reaches(server, task, timeout=30, **fields):
    return wait_until(lambda: fields.items() <= (now := read_task(server, task)).items() and now, timeout, str(fields))


def approve(server):
    """Grant the one consent that waits, and return it."""
    [consent] = wait_until(server.pending_consents, what="a consent")
    server.call("POST", f"/consents/{consent['id']}/grant")
    return consent


def offered(relay, platform):
    """The new chat that the next delivery for this site would open, with that delivery as `offer`."""
    delivery = relay.expect("browser.deliver", platform=platform, timeout=30)
    chat = opened_by(relay, delivery)
    chat.offer, chat.text = delivery, delivery["text"]
    return chat


def taken(relay, platform):
    """The same, once the site has taken the turn."""
    chat = offered(relay, platform)
    chat.receipt(chat.offer, conversation_id=chat.address["conversation_id"])
    return chat


def clear(server):
    server.call("POST", "/kill")
    server.call("DELETE", "/walls")
    for orphan in server.call("GET", "/orphans")["items"]:
        server.call("POST", f"/orphans/{orphan['id']}/dismiss")
    for role in server.call("GET", "/roles")["items"]:
        server.call("DELETE", f"/roles/{role['name']}")
