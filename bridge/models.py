"""Where Django finds the models of this app's subjects."""

from bridge.browsers.models import Browser, Presence, Site
from bridge.deliveries.models import Delivery

__all__ = ["Browser", "Delivery", "Presence", "Site"]
