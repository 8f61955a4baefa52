"""The ready-made groups: those who watch, and those who also approve."""

from django.apps import AppConfig
from django.contrib.auth.models import Group, Permission
from django.db.models import Q

from conductor import APPS

_LOOKING = Q(codename__startswith="view_") & ~Q(codename="view_token")
GROUPS = {"Watchers": _LOOKING, "Approvers": _LOOKING | Q(codename="decide_consent")}


def make_groups() -> None:
    """A group that exists is left as the operator has made it."""
    for name, allowed in GROUPS.items():
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            group.permissions.set(Permission.objects.filter(allowed, content_type__app_label__in=APPS))


def after_migrating(app_config: AppConfig, **_: object) -> None:
    # Django makes the permissions app by app, after the last migration.
    if app_config.name == APPS[-1]:
        make_groups()
