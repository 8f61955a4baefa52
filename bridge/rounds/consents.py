"""The consent that a round needs to open a conversation, upload files or open a workspace, and host rules."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bridge.rounds.models import Batch, HostRule, Round
from conductor.consent import deciding
from conductor.consent.deciding import ONCE, Choice, ConsentRequest
from conductor.consent.models import Consent
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.text.counting import counted, describe_size
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Binding
from instructions.policy.secret_files import is_likely_secret
from instructions.workspaces.models import Workspace

KIND = "round"
BATCH_KIND = "batch"
ALWAYS = "always"
SHOWN_CHARACTERS = 2000


class Upload(NamedTuple):
    name: str
    size: int
    path: str
    is_bundled: bool = False

    @property
    def is_secret(self) -> bool:
        return any(map(is_likely_secret, [self.name, self.path, os.path.realpath(self.path or "/")]))

    def describe(self) -> str:
        source = f" from {self.path}" if self.path else ""
        warning = ": it probably holds secrets" if self.is_secret else ""
        verb = "Send" if self.is_bundled else "Upload"
        return f"{verb} {self.name} ({self.size:,} bytes){source}{warning}"


class Needs(NamedTuple):
    opening: bool
    uploads: list[Upload]
    workspace: Workspace | None


def needs_of(round: Round) -> Needs:
    bindings = _members_bindings(round) if round.role else [binding_of(round.conversation)]
    files = zip(round.attachments, round.paths, strict=True)
    is_open = all(binding and binding.workspace_id == round.workspace_id for binding in bindings)
    uploads = [Upload(file["name"], file["size"], path) for file, path in files]
    uploads += [Upload(**file, is_bundled=True) for file in round.bundled]
    return Needs(None in bindings, uploads, None if is_open else round.workspace)


def _members_bindings(round: Round) -> list[Binding | None]:
    threads = (member["thread"] for member in round.members)
    return [Binding.objects.filter(conversation__thread__name=thread).first() for thread in threads]


def obtain(round: Round) -> bool:
    """Return whether the round may start, using up its grant. If nobody has been asked yet, ask."""
    if round.is_permitted:
        return True
    if round.batch:
        return round.batch.state == Batch.State.ALLOWED
    needs = needs_of(round)
    if round.consent and needs.workspace and round.consent.digest != _digest(round, True):
        # The chat has lost this workspace since the person was asked, so ask again and name it this time.
        deciding.withdraw(KIND, [round.pk])
        round.consent = None
    if round.consent and deciding.use(round.consent):
        return True
    # A round that a step started needs no consent of its own, since policy has judged that step.
    if not any(needs) or round.step_id or _is_covered(round, needs):
        deciding.withdraw(KIND, [round.pk])
        return True
    if round.consent is None:
        round.consent = deciding.ask(KIND, round.pk, _consent_request(round, needs), conversation=round.conversation_id)
        round.save(update_fields=["consent"])
    return False


def chats_of(consent_ids: Sequence[int]) -> dict[int, int]:
    return dict(Round.objects.filter(consent__in=consent_ids).values_list("consent", "conversation"))


def excerpt(text: str, most: int = SHOWN_CHARACTERS) -> str:
    """As much of a text as a consent shows."""
    more = len(text) - most
    return f"{text[:most]}… and {more:,} more characters" if more > 0 else text


def describe_reach(threads: Sequence[str], workspace: Workspace | None) -> list[str]:
    """What the chats in these threads may reach when asked with this workspace. An empty name is a new chat."""
    bindings = Binding.objects.filter(conversation__thread__name__in=threads).exclude(workspace=None)
    keeping = bindings.filter(workspace=workspace) if workspace else bindings
    kept = {one.conversation.thread.name: one for one in keeping.select_related("workspace", "conversation__thread")}
    lines = [
        f"The thread {name} keeps the workspace {binding.workspace}, in {binding.effective_mode} mode."
        for name, binding in sorted(kept.items())
    ]
    if workspace and not (kept and kept.keys() >= set(threads)):
        lines.append(f"{'Any other' if kept else 'The'} chat may read {workspace.path}, and change nothing.")
    return lines


def describe_sending(round: Round, needs: Needs, threads: Sequence[str]) -> list[str]:
    """The lines of a consent that say what leaves the machine."""
    # A bundle's list may be very long, so all that is more likely to change the person's mind comes before it.
    lines = [file.describe() for file in needs.uploads if file.is_secret or not file.is_bundled]
    lines += describe_reach(threads, needs.workspace)
    texts = {f"Role {round.role}": round.role_instructions, "Task": round.task, "Context": round.context}
    for label, text in texts.items():
        if text:
            lines.append(f"{label}: {excerpt(text)}")
    if bundled := [file for file in needs.uploads if file.is_bundled]:
        amount = f"{counted(len(bundled), 'text file')}, {describe_size(sum(file.size for file in bundled))}"
        lines += [f"One bundle, typed or uploaded, holds {amount}:", *(file.describe() for file in bundled)]
    return lines


def sites_in_words(members: list[dict[str, str]]) -> str:
    return " or ".join(dict.fromkeys(member["platform"] for member in members))


def has_lost_workspace(round: Round) -> bool:
    """Whether the person was asked about a workspace that has since been removed."""
    return bool(round.consent and not round.workspace_id and round.consent.digest == _digest(round, True))


def save_rule(round: Round, *, actor: str) -> None:
    fields = {"host": round.host, "folder": round.folder, "opens_workspace": _rule_opens_workspace(round)}
    if not HostRule.objects.filter(**fields).exists():
        journal.record("host_rule.saved", HostRule.objects.create(**fields), actor=actor, host=round.host)


@atomic
def remove_rule(rule: HostRule, *, actor: str) -> None:
    journal.record("host_rule.removed", rule, actor=actor, host=rule.host)
    rule.delete()


def _is_covered(round: Round, needs: Needs) -> bool:
    rules = HostRule.objects.filter(host=round.host, folder=round.folder)
    if needs.workspace:
        rules = rules.filter(opens_workspace=True) if _is_inside(needs.workspace.path, round.folder) else rules.none()
    ordinary = all(_is_inside(file.path, round.folder) and not file.is_secret for file in needs.uploads)
    return ordinary and rules.exists()


def _rule_opens_workspace(round: Round) -> bool:
    return bool(round.workspace and _is_inside(round.workspace.path, round.folder))


def _is_inside(path: str, folder: str) -> bool:
    return bool(path and folder) and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _consent_request(round: Round, needs: Needs) -> ConsentRequest:
    platform, count = sites_in_words(round.members) or round.conversation.platform, len(needs.uploads)
    verb = "send" if round.bundled else "upload"
    acts = {
        f"open a new {platform} conversation": needs.opening,
        f"{verb} {counted(count, 'file')} to {platform}": count,
        f"let the chat read the workspace {needs.workspace}": needs.workspace,
    }
    title = f"{round.host or 'A script'} wants to {' and '.join(act for act, wanted in acts.items() if wanted)}"
    reason = f"This goes to {platform}, under your account."
    if any(file.is_secret for file in needs.uploads):
        reason += " A file that probably holds secrets always asks."
    origin = f"{round.actor}, thread {round.thread}" + (f", in {round.folder}" if round.folder else "")
    detail = "\n".join(describe_sending(round, needs, [member["thread"] for member in round.members]))
    digest = _digest(round, bool(needs.workspace))
    return ConsentRequest(digest, title, detail, Consent.Format.TEXT, reason, origin, _choices(round))


def _digest(round: Round, opens_workspace: bool) -> str:
    return hashlib.sha256(f"{round.key} {opens_workspace}".encode()).hexdigest()


def _choices(round: Round) -> list[Choice]:
    # A rule for the home folder, or one above it, would cover nearly everything.
    if not (round.host and round.folder) or _is_inside(str(Path.home()), round.folder):
        return [ONCE]
    reading = ", and let chats read a workspace there" if _rule_opens_workspace(round) else ""
    detail = f"{round.host} may open conversations and upload files from {round.folder}{reading}."
    return [ONCE, Choice(ALWAYS, "Always for this host and folder", f"{detail} Likely secrets still ask.")]
