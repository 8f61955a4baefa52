"""Checks of the database, of what it holds, and of a cluster's services. They change nothing."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from bridge.browsers import connections, editing, export, platforms, sites
from bridge.checks.models import NEVER_CHECKED, SiteCheck
from bridge.checks.running import latest_checks
from bridge.doctor.findings import Finding, fail, ok, warn
from conductor import home
from conductor.db import postgres
from conductor.installation import login_service
from conductor.installation.install import read_only_database_files
from conductor.journal.facts import vetted
from conductor.runtime import processes
from conductor.runtime.tasks import SERVER_NODE
from conductor.system import places
from conductor.text.counting import describe_size
from instructions.nodes.models import Node
from instructions.pipeline import stored_output
from instructions.policy.models import PolicyRule
from instructions.policy.stored_rules import flagged
from instructions.undo import pruning
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace


def database() -> Iterator[Finding]:
    if not settings.DATABASE_URL and not (settings.DATA_FOLDER / home.DATABASE).exists():
        yield warn("There is none yet. `conductor serve` makes it.")
        return
    if read_only_database_files():
        yield fail(f"It is read-only. In the data folder, make {home.DATABASE}* yours to write (chmod u+w, or chown).")
        return
    postgres.leave_pool()
    try:
        executor = MigrationExecutor(connection)
        sound = connection.vendor != "sqlite" or _sqlite_is_sound()
    except Error as error:
        fix = "Check DATABASE_URL, and that PostgreSQL runs" if settings.DATABASE_URL else "See docs/guide/operating.md"
        yield fail(f"It cannot be read ({type(error).__name__}). {fix}.")
        return
    if not sound:
        yield fail("It is damaged. See docs/guide/operating.md.")
    elif set(executor.loader.applied_migrations) - set(executor.loader.disk_migrations):
        yield fail("A newer Conductor has written it. Upgrade Conductor, or restore a backup.")
    elif pending := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield warn(f"Migrations to apply: {len(pending)}. `conductor serve` does that when it starts.")
    else:
        yield ok(f"{connection.display_name}, with every migration applied")


def _sqlite_is_sound() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        return bool(cursor.fetchone()[0] == "ok")


def redis() -> Iterator[Finding]:
    if not settings.CLUSTER:
        return
    from redis import Redis, RedisError

    try:
        with Redis.from_url(settings.REDIS_URL, **settings.REDIS_OPTIONS) as client:
            client.ping()
    except RedisError as error:
        yield fail(f"It does not answer ({type(error).__name__}). Check REDIS_URL, and that Redis runs.")
    else:
        yield ok("It answers")


def nodes() -> Iterator[Finding]:
    if total := Node.objects.count():
        offline = Node.objects.exclude(name__in=processes.alive().values("node")).count()
        yield warn(f"{offline} of {total} offline") if offline else ok(f"{total} online")


def browsers() -> Iterator[Finding]:
    ours = json.loads((export.SOURCE / export.MANIFEST).read_bytes())["version"]
    for version in connections.connected().order_by("pk").values_list("version", flat=True):
        if version == ours:
            yield ok(f"Connected, with extension {ours}")
        else:
            theirs = version if re.fullmatch(r"\d{1,4}(\.\d{1,4}){0,3}", version) else "of an unknown version"
            yield warn(f"Connected, with extension {theirs}. This Conductor's is {ours}: reload the extension.")


def workspaces() -> Iterator[Finding]:
    """Workspaces are named by number, since a folder's name may be confidential."""
    rows = list(Workspace.objects.filter(node=SERVER_NODE).order_by("pk"))
    if not rows:
        yield warn("There are none. `conductor serve` adds the folder that it starts in.")
        return
    modes = Counter(workspace.mode for workspace in rows)
    yield ok(", ".join(f"{count} in {mode} mode" for mode, count in sorted(modes.items())))
    for workspace in rows:
        if not Path(workspace.path).is_dir():
            yield warn(f"The folder of workspace {workspace.pk} is gone. `conductor status` shows the paths.")
        elif folder_of(workspace).moved_to():
            yield warn(
                f"The folder of workspace {workspace.pk} has moved, and tools do not follow the symlink in its path. "
                "Move it back, or add its new place with `conductor workspace add`."
            )
        if login_service.manager().file.exists() and (warning := places.service_warning(Path(workspace.path))):
            yield warn(f"Workspace {workspace.pk}: {warning}")
        if workspace.trust_unsandboxed:
            yield warn(f"Workspace {workspace.pk} trusts commands without a sandbox.")


def rules() -> Iterator[Finding]:
    """Rules are named by number, since a pattern may be confidential."""
    rows = flagged(PolicyRule.objects.order_by("pk"))
    yield ok(f"{len(rows):,} stored")
    for row in rows:
        if row.problems:
            yield warn(f"Rule {row.pk} does not match what it seems to. The console's Policy page says why.")


def sizes() -> Iterator[Finding]:
    if settings.DATABASE_URL:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            [size] = cursor.fetchone()
    else:
        size = sum(file.stat().st_size for file in settings.DATA_FOLDER.glob(f"{home.DATABASE}*"))
    yield ok(f"The database: {describe_size(size)}")
    yield _against("Stored output", stored_output.size_bytes(), settings.OUTPUT_BYTES)
    for workspace in Workspace.objects.filter(node=SERVER_NODE).order_by("pk"):
        stored = pruning.sizes(workspace)
        yield ok(
            f"Checkpoints of workspace {workspace.pk}: {describe_size(stored.checkpoint_bytes)} of "
            f"{describe_size(pruning.STORE_BYTES)} plus one copy of its files"
        )
        yield _against(f"Kept by undo in workspace {workspace.pk}", stored.kept_bytes, pruning.KEPT_BYTES)


def _against(what: str, size_bytes: int, limit_bytes: int) -> Finding:
    text = f"{what}: {describe_size(size_bytes)} of {describe_size(limit_bytes)}"
    return ok(text) if size_bytes <= limit_bytes else warn(f"{text}. The excess is recent or still needed.")


def site_health() -> Iterator[Finding]:
    for site in sites.unreadable():
        site.platform = str(vetted("platform", site.platform))
        site.unreadable_transport = str(vetted("transport", site.unreadable_transport))
        yield warn(site.warning)
    for name, found in editing.failures().items():
        yield warn(
            f"{vetted('platform', name)}: settings that fail: {len(found)}. The console's Sites page lists them."
        )
    checks = latest_checks()
    for name in platforms.switched_on():
        check, platform = checks.get(name), vetted("platform", name)
        if check and check.state == SiteCheck.State.FAILED:
            yield warn(f"{platform}: {check.summary}. The console's Sites page has the remedy.")
        else:
            yield ok(f"{platform}: {check.summary if check else NEVER_CHECKED}")
