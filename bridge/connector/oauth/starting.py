"""The listener's own Django: its settings, and its database in the data folder."""

import logging
import secrets
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import anyio
import django
from anyio import to_thread
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from starlette.types import ASGIApp

from bridge.connector.addresses import PublicAddress, Redirects
from bridge.connector.credentials import Issued
from conductor import home
from conductor.system import locks, private

logger = logging.getLogger(__name__)

CODE_SECONDS = 60
ACCESS_SECONDS = 3600
REFRESH_SECONDS = 30 * 86400
PRUNE_SECONDS = 300
SCOPES = {"tools": "Call Conductor's tools", "offline_access": "Stay connected"}
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]


@dataclass(frozen=True)
class OAuth:
    application: ASGIApp
    find_token: Callable[[str], Issued | None]
    prune: Callable[[], None]

    async def keep_pruning(self) -> None:
        while True:
            try:
                await to_thread.run_sync(self.prune, abandon_on_cancel=True)
            except DatabaseError:
                logger.exception("Old registrations and tokens could not be deleted.")
            await anyio.sleep(PRUNE_SECONDS)


def start_oauth(public: PublicAddress, redirects: Redirects) -> OAuth:
    if not find_spec("oauth2_provider"):
        raise CommandError(
            "--public-url needs django-oauth-toolkit. Install Conductor with its `connector` extra "
            "(in a checkout: pip install -e '.[connector]'), or leave --public-url out and use a local secret."
        )
    database = home.data_folder() / home.CONNECTOR_DATABASE
    settings.configure(**_settings(public, redirects, database))
    django.setup()
    _install(database)

    from bridge.connector.oauth import holders

    reader = sqlite3.connect(database)  # with a write-ahead log, it never waits for a writer
    return OAuth(cast(ASGIApp, ASGIHandler()), partial(holders.find_token, reader), holders.prune)


def _install(database: Path) -> None:
    try:
        private.make_folder(database.parent)
        private.close_to_others(database.parent)
        # SQLite's side files copy this one's mode.
        database.touch(0o600)
        with (database.parent / "install.lock").open("w") as lock:
            locks.lock(lock)
            call_command("migrate", verbosity=0, skip_checks=True)
    except (OSError, DatabaseError) as error:
        raise CommandError(
            f"{database} cannot be used ({error}). It holds only registrations and tokens: "
            "if it is damaged, delete it and connect each chat again."
        ) from error
    connection.close()


def _settings(public: PublicAddress, redirects: Redirects, database: Path) -> dict[str, Any]:
    options = {"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "IMMEDIATE", "timeout": 8}
    templates = [Path(__file__).with_name("templates")]
    return {
        "CONNECTOR_ADDRESS": public,
        "CONNECTOR_REDIRECTS": redirects,
        "SECRET_KEY": secrets.token_urlsafe(48),  # Django wants one. Nothing is signed.
        "INSTALLED_APPS": ["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database, "OPTIONS": options}},
        "ROOT_URLCONF": "bridge.connector.oauth.urls",
        "TEMPLATES": [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": templates}],
        "PASSWORD_HASHERS": ["bridge.connector.oauth.toolkit.SecretHasher"],
        "LOGGING_CONFIG": None,
        "TIME_ZONE": "UTC",
        "USE_I18N": False,
        "OAUTH2_PROVIDER": {
            "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",
            "OAUTH2_VALIDATOR_CLASS": "bridge.connector.oauth.toolkit.Validator",
            "ACCESS_TOKEN_GENERATOR": "bridge.connector.oauth.toolkit.new_token",
            "SCOPES": SCOPES,
            "AUTHORIZATION_CODE_EXPIRE_SECONDS": CODE_SECONDS,
            "ACCESS_TOKEN_EXPIRE_SECONDS": ACCESS_SECONDS,
            "REFRESH_TOKEN_EXPIRE_SECONDS": REFRESH_SECONDS,
            "REFRESH_TOKEN_REUSE_PROTECTION": True,
            "ALLOW_LOCALHOST_LOOPBACK": True,
            "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
            "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
            "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
            # To fetch a client's metadata document would be to request whatever address a stranger names.
            "CIMD_ENABLED": False,
            "DCR_ENABLED": True,
            "OIDC_ISS_ENDPOINT": public.origin,
            "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
            "OAUTH2_GRANT_TYPES_SUPPORTED": GRANT_TYPES,
            "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": AUTH_METHODS,
            "OAUTH2_PROTECTED_RESOURCE_IDENTIFIER": public.resource,
            "OAUTH2_PROTECTED_RESOURCE_NAME": "Conductor",
        },
    }
