"""The action `role`. Adding and removing use the operator's token."""

import textwrap
from argparse import Namespace
from dataclasses import asdict

from bridge.hosts.driver.driver import Driver
from bridge.hosts.driver.link import segment
from bridge.hosts.ports import Json, Report
from bridge.rounds.roles.members import FORM, Member
from conductor.client import Client, ClientError


def role(driver: Driver, options: Namespace) -> Report:
    if options.verb != "list" and options.name is None:
        raise ClientError("bad_input", f"Name the role to {options.verb}.")
    if options.verb == "add":
        return _add(options)
    if options.verb == "remove":
        Client.discover("operator").request("DELETE", f"/roles/{segment(options.name)}")
        return Report(f"Role {options.name} is removed.", {"name": options.name})
    roles = Client.discover("api").get("/roles", limit=1000)["items"]
    if options.verb == "list":
        return Report("\n".join(map(_line, roles)) or "There are no roles. Add one: role add NAME SITE...", roles)
    if found := next((one for one in roles if one["name"] == options.name), None):
        return Report(f"{_line(found)}\n{textwrap.indent(found['instructions'], '  ')}".strip(), found)
    raise ClientError("bad_input", f"There is no role {options.name}. `role` lists them.")


def _add(options: Namespace) -> Report:
    if not options.members:
        raise ClientError("bad_input", f"Give the members after the name, the first choice first. Each is {FORM}.")
    members = [asdict(Member.parse(written)) for written in options.members]
    fields = {"name": options.name, "instructions": options.instructions, "workspace": options.workspace}
    saved = Client.discover("operator").post("/roles", fields | {"members": members})
    return Report(f"Saved {_line(saved)}", saved)


def _line(role: Json) -> str:
    members = ", ".join(str(Member(**member)) for member in role["members"])
    return f"{role['name']}: {members}" + (f"; reads {role['workspace']}" if role["workspace"] else "")
