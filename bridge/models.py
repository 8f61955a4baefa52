"""Where Django finds the models of this app's subjects."""
# ruff: noqa: F401

from bridge.browsers.models import Browser, Presence, Site
from bridge.checks.models import SiteCheck
from bridge.deliveries.models import Alteration, Delivery
from bridge.grants.models import ConnectorGrant
from bridge.handover.models import Handover, HandoverRequest
from bridge.rounds.models import Batch, Council, Cycle, HostRule, Orphan, Round, Thread, Wall
from bridge.rounds.roles.models import Role
from bridge.tasks.models import Task
from bridge.toolcalls.models import CallSession, ToolCall
