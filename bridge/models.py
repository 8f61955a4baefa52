"""Where Django finds the models of this app's subjects."""

from bridge.browsers.models import Browser, Presence, Site
from bridge.deliveries.models import Delivery
from bridge.rounds.models import Cycle, HostRule, Orphan, Round, Thread

__all__ = ["Browser", "Cycle", "Delivery", "HostRule", "Orphan", "Presence", "Round", "Site", "Thread"]
