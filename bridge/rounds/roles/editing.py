"""Finding, saving and removing roles."""

from dataclasses import astuple

from django.core.exceptions import ValidationError

from bridge.browsers import platforms
from bridge.browsers.sites import all_sites
from bridge.rounds.models import Thread
from bridge.rounds.roles.members import Member, members_of
from bridge.rounds.roles.models import Role
from conductor.db.shortcuts import atomic
from conductor.errors import Invalid
from conductor.runtime.transitions import record_change
from conductor.text.counting import first_few

MOST_MEMBERS = 20


def find_role(name: str) -> Role:
    if role := Role.objects.select_related("workspace").filter(name=name).first():
        return role
    names = first_few(list(Role.objects.values_list("name", flat=True)), 20) or "none"
    raise Invalid("unknown_role", f"There is no role {name!r}. Known: {names}. `conductor role add` makes one.")


def check_members(members: list[Member]) -> None:
    """A site may be one that is switched off for now. It is then passed by when the role is asked."""
    if not 0 < len(members) <= MOST_MEMBERS:
        raise Invalid("invalid", f"A role has from 1 to {MOST_MEMBERS} members.")
    known = dict.fromkeys([*platforms.named(), *(site.platform for site in all_sites())])
    site_of_thread = dict(
        Thread.objects.filter(name__in=[member.thread for member in members])
        .exclude(conversation__binding=None)
        .values_list("name", "conversation__platform")
    )
    for member in members:
        if not all(len(part) <= 200 and part.isprintable() for part in astuple(member)):
            raise Invalid("invalid", "A member's site, model and thread are each up to 200 printable characters.")
        if member.platform not in known:
            raise Invalid("unknown_platform", f"There is no site {member.platform!r}. Use any of: {', '.join(known)}.")
        if member.thread and (site := site_of_thread.setdefault(member.thread, member.platform)) != member.platform:
            raise Invalid("wrong_platform", f"The thread {member.thread} is on {site}, not on {member.platform}.")


@atomic
def save_role(role: Role, *, actor: str) -> None:
    check_members(members_of(role.members))
    try:
        role.full_clean()
    except ValidationError as error:
        problems = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise Invalid("invalid", " ".join(problems)) from None
    role.save()
    record_change("role.set", role, actor=actor, name=role.name, members=len(role.members))


@atomic
def remove_role(role: Role, *, actor: str) -> None:
    """Rounds and tasks that were asked of it go on, with the role as it was."""
    record_change("role.removed", role, actor=actor, name=role.name)
    role.delete()
