"""What this app stores, for `conductor purge`."""

from django.conf import settings

from bridge.browsers.models import Browser, Presence, Site
from bridge.browsers.sites import PLATFORMS
from bridge.checks.models import SiteCheck
from bridge.deliveries.models import Alteration, Delivery
from bridge.grants.models import ConnectorGrant
from bridge.handover.models import Handover, HandoverRequest
from bridge.rounds.models import Batch, Council, Cycle, HostRule, Orphan, Round, Thread, Wall
from bridge.rounds.roles.models import Role
from bridge.tasks.models import Task
from bridge.toolcalls.models import CallSession, ToolCall
from conductor import home
from conductor.privacy.purging import Holdings


def holdings() -> Holdings:
    return Holdings(
        content=[
            Alteration,
            Batch,
            Browser,
            CallSession,
            ConnectorGrant,
            Council,
            Cycle,
            Delivery,
            Handover,
            HandoverRequest,
            Orphan,
            Presence,
            Round,
            SiteCheck,
            Task,
            Thread,
            ToolCall,
            Wall,
        ],
        setup=[HostRule, Role, Site],
        # What hosts have saved, and the temporary files that a crash while saving leaves behind.
        files=[f"hosts/*/{'[0-9a-f]' * 32}.json", f"hosts/*/{'[0-9a-f]' * 32}.lock", f"hosts/*/tmp{'?' * 8}"],
        finish=_finish,
    )


def _finish(everything: bool) -> list[str]:
    """Clear what browsers reported about sites, and return notes on what stays."""
    # A report can create a Site row under any name. Only known sites, and those that a person has set up, are kept.
    defaults = {
        name: getattr(Site(), name) for name in ("selectors", "send_gap_ms", "typed_characters", "tasks_at_once")
    }
    Site.objects.exclude(platform__in=PLATFORMS).filter(definition__isnull=True, **defaults).delete()
    Site.objects.update(unreadable_transport="", unreadable_at=None)
    outbox = (
        "Answers that a browser has not yet passed on are in its extension's outbox. Removing the extension deletes it."
    )
    notes = []
    if count := HostRule.objects.count():
        notes.append(f"Hosts' rules stay ({count}), each with the path of its folder.")
    if count := Role.objects.count():
        notes.append(f"Roles stay ({count}), with their instructions. One whose workspace is forgotten now has none.")
    if (settings.DATA_FOLDER / home.CONNECTOR_DATABASE).exists():
        notes.append(
            f"{home.CONNECTOR_DATABASE} stays, with the names of the connector's clients. Its tokens open nothing now. "
            "To delete it, stop `conductor connector` first."
        )
    return [*notes, outbox]
