"""Every setting, read from the environment with safe defaults. docs/reference/configuration.md describes them."""

import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from conductor import APPS, home

django_stubs_ext.monkeypatch()


def _number(name: str, default: int) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not value.isdecimal() or int(value) < min(default, 1):
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to a whole number above 0, or unset it for {default}.")
    return int(value)


PACKAGE = Path(__file__).resolve().parent
DATA_FOLDER = home.data_folder()

# Limits
MESSAGE_BYTES = 4 * 1024 * 1024
# JSON may spend six bytes on one byte of text, and a message past its limit must still get a clear refusal.
FRAME_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
TYPED_CHARACTERS = 8000
CONSENT_SECONDS = _number("CONDUCTOR_CONSENT_SECONDS", 3600)
ROUND_SECONDS = _number("CONDUCTOR_ROUND_SECONDS", 2400)
ROUND_TEXT_SECONDS = _number("CONDUCTOR_ROUND_TEXT_SECONDS", 3600)
KEEP_ROUND_TEXT = os.environ.get("CONDUCTOR_KEEP_ROUND_TEXT", "").strip() == "1"
TURN_LIMIT = _number("CONDUCTOR_TURN_LIMIT", 100)
UNFINISHED_LIMIT = _number("CONDUCTOR_UNFINISHED_LIMIT", 10_000)
RETENTION_DAYS = _number("CONDUCTOR_RETENTION_DAYS", 30)
RETENTION_ENTRIES = _number("CONDUCTOR_RETENTION_ENTRIES", 100_000)
OUTPUT_BYTES = _number("CONDUCTOR_OUTPUT_MIB", 64) * 1024 * 1024
SAMPLE_DELIVERIES = _number("CONDUCTOR_SAMPLE_DELIVERIES", 0)
SLOW_STEPS = _number("CONDUCTOR_SLOW_STEPS", 32)
HEARTBEAT_SECONDS = _number("CONDUCTOR_HEARTBEAT_SECONDS", 5)

# Embedded, or a cluster
DATABASE_URL = os.environ.get("DATABASE_URL", "")
REDIS_URL = os.environ.get("REDIS_URL", "")
if (DATABASE_URL or REDIS_URL) and not all(map(find_spec, ("dj_database_url", "psycopg", "channels_redis"))):
    raise ImproperlyConfigured(
        "DATABASE_URL or REDIS_URL is set, but the drivers are missing. Install Conductor with its `cluster` extra, "
        "or unset both to use the embedded database."
    )
if REDIS_URL and not DATABASE_URL:
    raise ImproperlyConfigured("REDIS_URL is set without DATABASE_URL. Set both for a cluster, or unset it.")
if DATABASE_URL and not DATABASE_URL.startswith(("postgres://", "postgresql://")):
    raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Unset it to use the embedded database.")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
CLUSTER = bool(REDIS_URL)

DATABASES: dict[str, Any]
if DATABASE_URL:
    import dj_database_url

    try:
        DATABASES = {"default": dict(dj_database_url.parse(DATABASE_URL, conn_health_checks=True))}
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL is not a valid address. Percent-encode its password.") from None
    DATABASES["default"]["OPTIONS"] = {
        # The main thread and the heartbeat make it 16 a process, so six fit into PostgreSQL's default of 100.
        "pool": {"min_size": 1, "max_size": 14, "timeout": 10, "reconnect_timeout": 2},
        "connect_timeout": 5,
        # Notice a peer that has vanished, and free the locks of one that has frozen.
        "keepalives_idle": 10,
        "tcp_user_timeout": 20_000,
        "options": "-c idle_in_transaction_session_timeout=60s",
    } | DATABASES["default"].get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "conductor.db.sqlite",
            "NAME": DATA_FOLDER / home.DATABASE,
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; "
                # Without a limit, the write-ahead log stays as large as the largest output made it.
                "PRAGMA journal_size_limit=8388608",
                "transaction_mode": "IMMEDIATE",
                "timeout": 5,
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}
if CLUSTER:
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {
                "hosts": [{"address": REDIS_URL, **REDIS_OPTIONS}],
                # Redis's pub/sub ignores the database number, so the prefix keeps two clusters on one Redis apart.
                "prefix": f"conductor.{urlsplit(REDIS_URL).path.strip('/') or 0}.",
            },
        }
    }

# The web server
DEBUG = False
# Reading the settings never writes anything, so a new key is only made here. `install` stores it.
_key_file = DATA_FOLDER / home.SECRET_KEY
SECRET_KEY = os.environ.get("CONDUCTOR_SECRET_KEY") or (
    _key_file.read_text().strip() if _key_file.is_file() else secrets.token_urlsafe(48)
)
_hosts = [host.strip() for host in os.environ.get("CONDUCTOR_ALLOWED_HOSTS", "").split(",") if host.strip()]
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_hosts]
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in _hosts]
PUBLIC_URL = os.environ.get("CONDUCTOR_PUBLIC_URL", "").strip().rstrip("/").lower()
if PUBLIC_URL:
    if not (_public := re.fullmatch(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:\d+)?", PUBLIC_URL)):
        raise ImproperlyConfigured(
            "CONDUCTOR_PUBLIC_URL must be the proxy's address with no path, such as https://conductor.example.com."
        )
    ALLOWED_HOSTS.append(_public[2])
    CSRF_TRUSTED_ORIGINS.append(PUBLIC_URL)
    if _public[1] == "https":
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
# A host's cookies go to all of its ports, where the person's own Django projects may be running.
SESSION_COOKIE_NAME = "conductor_session"
CSRF_COOKIE_NAME = "conductor_csrf"
CSRF_FAILURE_VIEW = "conductor.web.error_pages.stale_form"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
ROOT_URLCONF = "conductor.urls"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"
USE_I18N = False
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "ninja",
    *APPS,
]
MIDDLEWARE = [
    "conductor.web.middleware.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "conductor.web.middleware.extension_cors",
    "conductor.web.middleware.routing_errors",
    "django.middleware.common.CommonMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
# A wheel carries the templates inside this package; a checkout has them beside it.
TEMPLATE_FOLDER = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            # Not in `templatetags` packages: Unfold loads those while its own admin is still being imported.
            "libraries": {"console": "conductor.console.tags", "timeline": "bridge.console.tags"},
        },
    }
]
STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_ALLOW_ALL_ORIGINS = False
_INDIGO = "#eef2ff #e0e7ff #c7d2fe #a5b4fc #818cf8 #747df6 #4f46e5 #4338ca #3730a3 #312e81 #1e1b4b"
UNFOLD = {
    "SITE_TITLE": "Conductor",
    "SITE_HEADER": "Conductor",
    "SITE_URL": None,
    "SITE_ICON": f"{STATIC_URL}conductor/icon.svg",
    "SHOW_HISTORY": False,
    "COLORS": {"primary": dict(zip(map(str, (50, *range(100, 1000, 100), 950)), _INDIGO.split(), strict=True))},
    "SIDEBAR": {"navigation": "bridge.console.layout.sidebar"},
}

LOGGING_CONFIG = "conductor.privacy.logs.configure"
LOGGING = {"level": "INFO"}
