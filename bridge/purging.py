"""What this app stores, for `conductor purge`."""

from bridge import models
from bridge.browsers.sites import PLATFORMS
from conductor.purging import Holdings


def holdings() -> Holdings:
    return Holdings(
        content=[
            models.Browser,
            models.Cycle,
            models.Delivery,
            models.Orphan,
            models.Presence,
            models.Round,
            models.Thread,
        ],
        setup=[models.HostRule, models.Site],
        # What hosts have saved, and drafts of it that a crash left behind.
        files=[f"hosts/*/{'[0-9a-f]' * 32}.json", f"hosts/*/tmp{'?' * 8}"],
        finish=_finish,
    )


def _finish(everything: bool) -> list[str]:
    # A browser's report makes a row for whatever it calls its site.
    defaults = {name: getattr(models.Site(), name) for name in ("selectors", "send_gap_ms", "typed_characters")}
    models.Site.objects.exclude(platform__in=PLATFORMS).filter(**defaults).delete()
    models.Site.objects.update(unreadable_transport="", unreadable_at=None)
    outbox = (
        "Answers that a browser has not yet passed on are in its extension's outbox. Removing the extension deletes it."
    )
    if count := models.HostRule.objects.count():
        return [f"Hosts' rules stay ({count}), each with the path of its folder.", outbox]
    return [outbox]
