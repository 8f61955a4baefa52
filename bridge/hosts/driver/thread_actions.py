"""The actions `status`, `bind`, `unbind`, `kill` and `orphan`. Only binding and orphans use the operator's token."""

from argparse import Namespace
from collections.abc import Callable
from datetime import UTC, datetime

from bridge.hosts.driver.driver import Driver
from bridge.hosts.driver.link import segment
from bridge.hosts.driver.questions import NO_BROWSER
from bridge.hosts.driver.tasks import describe_counts
from bridge.hosts.ports import Json, Report
from conductor.client import Client, ClientError
from conductor.text.counting import counted
from conductor.text.visible import make_visible

CHOICES = 20


def status(driver: Driver, options: Namespace) -> Report:
    client = Client.discover("api")
    now = client.get("/status")
    consents, orphans = now["pending_consents"], now["orphans"]
    grants = now.get("connector_grants")
    undelivered = {one["message"] for one in now.get("undelivered", [])}
    sections = {
        "Workspaces": [f"{one['name']} ({one['mode']}): {one['path']}" for one in now["workspaces"]],
        "Browsers": [one["name"] for one in now["browsers"]] or [NO_BROWSER],
        "Connector": [f"{counted(grants, 'active grant')}: see `conductor connector list`"] if grants else [],
        "Warnings": now["warnings"],
        "Approvals": [f"{consents} waiting: see `conductor approvals`"] if consents else [],
        "Orphans": [f"{orphans} to adopt or dismiss: see `conductor orphan`"] if orphans else [],
        "Held": _listed(now, "holds", lambda one: f"{_place(one)}: {one['reason']}"),
        "Unsent": _listed(now, "undelivered", lambda one: f"{_place(one)}: {one['reason']}"),
        "Running": _listed(now, "running", _describe_step),
        "Jobs": _listed(now, "jobs", lambda one: f"job {one['id']} in {_place(one)}: {one['summary']}"),
        "Previews": [_describe_preview(one) for one in now.get("previews", [])],
        "Rounds": _listed(now, "rounds", _describe_round),
        "Roles": [", ".join(now["roles"])] if now.get("roles") else [],
        "Tasks": [f"{describe_counts(now['tasks'])}: see `conductor tasks`"] if now.get("tasks") else [],
        "Messages": [
            f"{one['id']}  {'unsent' if one['id'] in undelivered else one['state']:<8} {one['conversation']}"
            for one in now["messages"]
        ],
    }
    if thread := options.thread or driver.host.identity.thread:
        now["thread"] = driver.link().find(f"/threads/{segment(thread)}")
        sections["Thread"] = [f"{thread}: {_describe_thread(now['thread'])}"]
    lines = [f"Conductor {now['version']} on {client.url}{', paused' if now['paused'] else ''}"]
    for title, entries in sections.items():
        lines += [f"{'' if index else title:<11}{make_visible(entry)}" for index, entry in enumerate(entries)]
    return Report("\n".join(lines), now)


def _listed(now: Json, name: str, describe: Callable[[Json], str]) -> list[str]:
    more = now.get(f"more_{name}")
    return [*map(describe, now.get(name, [])), *([f"and {more:,} more: see the dashboard"] if more else [])]


def _place(found: Json) -> str:
    """Its conversation, and how long it has been so."""
    seconds = max(int((datetime.now(UTC) - datetime.fromisoformat(found["since"])).total_seconds()), 0)
    hours, minutes = divmod(seconds // 60, 60)
    length = f"{hours} h {minutes} min" if hours else f"{minutes} min" if minutes else f"{seconds} s"
    return f"{found['conversation']}, for {length}"


def _describe_step(found: Json) -> str:
    return f"message {found['message']} in {_place(found)}: {found['tool']} {found['summary']}"


def _describe_round(found: Json) -> str:
    line = f"{found['id']}  {found['state']} ({found['waiting_for']})  {found['thread']}"
    return f"{line}: {found['reason']}" if found.get("reason") else line


def _describe_preview(found: Json) -> str:
    job, ports = found["job"], ", ".join(map(str, found["ports"]))
    return f"job {job} in {found['workspace']} listens on {ports}: open it with `conductor preview {job}`"


def bind(driver: Driver, options: Namespace) -> Report:
    thread, operator = _named_thread(driver, options), Client.discover("operator")
    if options.conversation and options.platform:
        chat = {"platform": options.platform, "conversation_id": options.conversation}
    else:
        chosen = _choose_chat(driver, options, operator.get("/conversations", limit=1000)["items"])
        chat = {field: chosen[field] for field in ("platform", "conversation_id", "page_key")}
    wanted = {"thread": thread, "workspace": options.workspace, "mode": options.mode}
    binding = operator.post("/bindings", chat | wanted)
    return Report(f"Thread {thread} is bound to {_describe_chat(chat)}.", binding)


def unbind(driver: Driver, options: Namespace) -> Report:
    thread = _named_thread(driver, options)
    Client.discover("api").request("DELETE", f"/threads/{segment(thread)}")
    return Report(f"Thread {thread} is unbound. Its next ask opens a new conversation.", {"thread": thread})


def kill(driver: Driver, options: Namespace) -> Report:
    if options.round is not None:
        round_ = driver.cancel(options.round)
        return Report(f"Round {round_['id']} is {round_['state']}.", round_)
    thread = driver.host.identity.thread if options.thread is None else options.thread
    answer = Client.discover("api").post("/kill", {"thread": thread})
    return Report(f"Killed {answer['killed']}." if answer["killed"] else "Nothing was running.", answer)


def orphan(driver: Driver, options: Namespace) -> Report:
    if options.verb == "list":
        orphans = Client.discover("api").get("/orphans", limit=1000)["items"]
        lines = [f"{one['id']}  {_describe_chat(one)}, opened for {make_visible(one['thread'])}" for one in orphans]
        hint = "Take one with `orphan adopt ID`, or forget it with `orphan dismiss ID`."
        return Report("\n".join([*lines, hint]) if lines else "There are no orphans.", orphans)
    if options.id is None:
        raise ClientError("bad_input", f"Say which orphan to {options.verb}: `orphan` lists them.")
    adopting = options.verb == "adopt"
    body = {"thread": options.thread, "conversation_id": options.conversation} if adopting else None
    answer = Client.discover("operator").post(f"/orphans/{segment(options.id)}/{options.verb}", body)
    return Report(f"Orphan {options.id} is {'adopted' if adopting else 'dismissed'}.", answer)


def _named_thread(driver: Driver, options: Namespace) -> str:
    if thread := options.thread or driver.host.identity.thread:
        return str(thread)
    raise ClientError("bad_input", "Name the thread.")


def _choose_chat(driver: Driver, options: Namespace, reported: list[Json]) -> Json:
    chats = [
        chat
        for chat in reported
        if options.platform in (None, chat["platform"]) and options.conversation in (None, chat["conversation_id"])
    ][:CHOICES]
    if not chats:
        message = "No browser has reported such a chat. Open it in the browser, or give --platform and --conversation."
        raise ClientError("bad_input", message)
    if options.conversation and len(chats) == 1:
        return chats[0]
    names = [_describe_chat(chat) for chat in chats]
    chosen = driver.host.ui.select("Which chat? The one seen last comes first.", names, lambda: not driver.ended)
    if chosen is None:
        raise ClientError("bad_input", "\n  ".join(["Name one of these chats with --conversation:", *names]))
    return chats[chosen]


def _describe_chat(chat: Json) -> str:
    return make_visible(f"{chat['platform']} {chat['conversation_id'] or '(no id yet)'}")


def _describe_thread(thread: Json | None) -> str:
    if thread is None or thread["binding"] == "none":
        return "not bound; its next ask opens a conversation"
    workspace = f", looks at {thread['workspace']} ({thread['mode']})" if thread["workspace"] else ""
    return f"{thread['binding']}, {_describe_chat(thread)}{workspace}"
