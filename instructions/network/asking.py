"""Asking a person whether a command may connect to a host, and what each answer does."""

import hashlib
from dataclasses import dataclass

from conductor.consent import deciding
from conductor.consent.deciding import ONCE, Choice, ConsentRequest
from conductor.consent.models import Consent
from conductor.db.fields import storable
from conductor.db.shortcuts import atomic
from conductor.runtime import processes, wakeups
from conductor.runtime.transitions import record_change
from instructions.conversations.lookup import lock
from instructions.network import installs
from instructions.network.installs import PACKAGES, PackageHosts
from instructions.network.models import HostQuestion
from instructions.network.refusals import Reason, Refused
from instructions.workspaces.destinations import Destination, is_listed, parse_entries
from instructions.workspaces.models import Workspace

KIND = "network"
ALWAYS = "always"

State = Consent.State


@dataclass(frozen=True)
class Asker:
    conversation_id: int
    workspace_id: int
    command: str


def topic_of(workspace_id: int) -> str:
    """Announced with every answer in the workspace, since a lasting one may settle other commands' questions too."""
    return f"allowed-hosts.{workspace_id}"


def allowed_hosts(workspace_id: int) -> tuple[Destination, ...]:
    return parse_entries(
        Workspace.objects.filter(pk=workspace_id).values_list("allowed_hosts", flat=True).first() or ""
    )


@atomic
def ask(asker: Asker, entry: Destination, package_hosts: PackageHosts) -> HostQuestion:
    conversation, workspace = lock(asker.conversation_id), Workspace.objects.get(pk=asker.workspace_id)
    saves = {ALWAYS: [str(entry)]}
    choices = [
        Choice(ONCE.id, "Allow once", "Until this command ends."),
        Choice(ALWAYS, "Always allow", f"Saves {entry} for {workspace.name}."),
    ]
    if any(entry in hosts for hosts in package_hosts.values()):
        saves[PACKAGES] = installs.entries_of(package_hosts)
        choices.insert(1, installs.offer(package_hosts, workspace))
    question = HostQuestion.objects.create(
        conversation=conversation, workspace=workspace, process_id=processes.current_id(), saves=saves
    )
    request = ConsentRequest(
        digest=hashlib.sha256(f"{workspace.pk} {entry} {asker.command}".encode(errors="replace")).hexdigest(),
        title=f"Connect to {entry}",
        detail=storable(asker.command),
        format=Consent.Format.COMMAND,
        reason="This command is running, and waits. It could send that host anything that it can read.",
        origin=f"{conversation} in {workspace}",
        choices=choices,
    )
    question.consent = deciding.ask(KIND, question.pk, request, conversation=conversation.pk)
    question.save(update_fields=["consent"])
    return question


def is_settled(question: HostQuestion, entry: Destination) -> bool:
    is_pending = Consent.objects.filter(pk=question.consent_id or 0, state=State.PENDING).exists()
    return not is_pending or is_listed(entry, allowed_hosts(question.workspace_id))


@atomic
def close(question: HostQuestion, entry: Destination) -> Refused | None:
    """Use the grant up, or withdraw a question that is still open. Return the refusal, if the answer is not yes."""
    consent = Consent.objects.select_for_update().filter(pk=question.consent_id or 0).defer("detail").first()
    if consent and consent.state == State.DENIED:
        return Refused(entry, Reason.DENIED, consent.note and f"They said: {consent.note}")
    if consent and deciding.use(consent):
        return None
    deciding.withdraw(KIND, [question.pk])
    return None if is_listed(entry, allowed_hosts(question.workspace_id)) else Refused(entry, Reason.UNANSWERED)


def withdraw_abandoned() -> None:
    """Withdraw the questions that nothing waits for: their process has died, or their chat or workspace is gone."""
    pending = Consent.objects.filter(kind=KIND, state=State.PENDING)
    waited_for = HostQuestion.objects.exclude(process=None).exclude(consent=None).values("consent")
    if subjects := list(pending.exclude(pk__in=waited_for).values_list("subject", flat=True)):
        deciding.withdraw(KIND, subjects)


def _lock(consent: Consent) -> int | None:
    found = HostQuestion.objects.filter(consent=consent).values_list("conversation", flat=True).first()
    return lock(found).pk if found else None


def remember_offer(consent: Consent, conversation_id: int, workspace: Workspace, hosts: PackageHosts) -> None:
    """A step's question offers package installs. Keep the hosts that it shows, since settings may change meanwhile."""
    saves = {PACKAGES: installs.entries_of(hosts)}
    HostQuestion.objects.create(consent=consent, conversation_id=conversation_id, workspace=workspace, saves=saves)


def save_choice(consent: Consent, choice: str, actor: str) -> None:
    for question in HostQuestion.objects.filter(consent=consent):
        workspace = Workspace.objects.select_for_update(no_key=True).get(pk=question.workspace_id)
        for entry in parse_entries("\n".join(question.saves.get(choice, []))):
            if not is_listed(entry, parse_entries(workspace.allowed_hosts)):
                workspace.allowed_hosts = f"{workspace.allowed_hosts}\n{entry}".strip()
                workspace.save(update_fields=["allowed_hosts"])
                record_change("network.allowed", workspace, actor=actor, destination=entry.host, port=entry.port)
        if choice == PACKAGES:
            installs.save_rules(workspace, actor)
    _wake(consent)


def _wake(consent: Consent) -> None:
    for workspace_id in HostQuestion.objects.filter(consent=consent).values_list("workspace", flat=True):
        wakeups.announce(topic_of(workspace_id))


HOST_CONSENT = deciding.Kind(_lock, save_choice, _wake)
