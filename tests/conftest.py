import itertools
import shutil
import signal
import subprocess

import dj_database_url
import pytest
from django.db import connections

from tests.support.relay import Relay
from tests.support.server import CONDUCTOR, Server, clean_environment
from tests.support.services import Postgres


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run only the server-side tests, on PostgreSQL")


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, which every process under test would inherit.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if config.option.postgresql:
        config.hook.pytest_deselected(items=[item for item in items if not _is_server_side(item)])
        items[:] = filter(_is_server_side, items)


def _is_server_side(item):
    marks = {mark.name for mark in item.iter_markers()}
    stores = "django_db" in marks or {"new_database", "db", "transactional_db"} & set(item.fixturenames)
    return stores and not marks & {"browser", "sqlite"}


@pytest.fixture(scope="session")
def installed_folder(tmp_path_factory):
    """A data folder that has been set up once, since migrating takes longer than starting."""
    folder = tmp_path_factory.mktemp("installed")
    environment = clean_environment() | {"CONDUCTOR_HOME": str(folder)}
    subprocess.run([CONDUCTOR, "token", "list"], env=environment, check=True)
    return folder


@pytest.fixture(scope="session")
def postgres():
    service = Postgres().start()
    yield service
    service.remove()


@pytest.fixture(scope="session")
def installed_database(postgres, tmp_path_factory):
    """The name of a PostgreSQL database that has been set up once, for others to be copied from."""
    name = postgres.create()
    environment = {"CONDUCTOR_HOME": str(tmp_path_factory.mktemp("migrating")), "DATABASE_URL": postgres.url(name)}
    subprocess.run([CONDUCTOR, "token", "list"], env=clean_environment() | environment, check=True)
    return name


@pytest.fixture(scope="session")
def new_database(request):
    """Gives the environment for a new server's database: with --postgresql, a fresh one there."""
    if not request.config.option.postgresql:
        return dict
    postgres, template = map(request.getfixturevalue, ["postgres", "installed_database"])
    return lambda: {"DATABASE_URL": postgres.url(postgres.create(template))}


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, django_db_modify_db_settings):
    if request.config.option.postgresql:
        database = dj_database_url.parse(request.getfixturevalue("postgres").url("postgres"))
        connections.settings.update(connections.configure_settings({"default": database}))
        connections["default"] = connections.create_connection("default")


def _server_factory(folder, installed_folder, new_database):
    servers, numbers = [], itertools.count()

    def start(mode=None, env=None):
        server = Server(folder / f"server{next(numbers)}", mode=mode, env=new_database() | (env or {}))
        shutil.copytree(installed_folder, server.home)
        servers.append(server)
        return server.start()

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        assert "Traceback" not in server.output, server.output


@pytest.fixture
def start_server(tmp_path, installed_folder, new_database):
    """Starts servers of the test's own. A traceback in one's output fails the test."""
    yield from _server_factory(tmp_path, installed_folder, new_database)


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(scope="session")
def _start_shared_server(tmp_path_factory, installed_folder, new_database):
    yield from _server_factory(tmp_path_factory.mktemp("shared"), installed_folder, new_database)


@pytest.fixture(scope="session")
def _shared_server(_start_shared_server):
    return _start_shared_server()


@pytest.fixture
def shared(_shared_server):
    """A running server, in ask mode, for tests that neither restart it nor change its settings.

    Its workspace starts empty, and what the test leaves waiting or running is ended.
    """
    from bridge.deliveries.models import IN_FLIGHT  # Django is set up only after this file is loaded

    yield _shared_server
    status = _shared_server.call("GET", "/status")
    if status["rounds"] or status["orphans"]:  # a round's task would go to the next test's browser
        _shared_server.call("POST", "/kill")
        for orphan in _shared_server.call("GET", "/orphans")["items"]:
            _shared_server.call("POST", f"/orphans/{orphan['id']}/dismiss")
        status = _shared_server.call("GET", "/status")
    for message in status["messages"]:
        if message["state"] in ("waiting", "running"):
            _shared_server.call("POST", f"/messages/{message['id']}/cancel")
            _shared_server.settled(message)
    for consent in _shared_server.pending_consents():
        _shared_server.api("POST", f"/consents/{consent['id']}/deny")
    for rule in _shared_server.call("GET", "/policy-rules")["items"]:
        if not rule["looking"]:
            _shared_server.call("DELETE", f"/policy-rules/{rule['id']}")
    for state in IN_FLIGHT:  # a reply with no receipt would be offered to the next test's browser
        for delivery in _shared_server.call("GET", f"/deliveries?state={state}")["items"]:
            _shared_server.api("POST", f"/deliveries/{delivery['id']}/drop")
    _shared_server.call("DELETE", "/walls")  # or a later test's role would pass that site over
    for entry in _shared_server.workspace.iterdir():
        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()


@pytest.fixture
def connect_relay():
    """Connects minimal browsers, and closes them afterwards."""
    relays = []

    def connect(server, **options):
        relays.append(Relay(server, **options))
        return relays[-1]

    yield connect
    for relay in relays:
        relay.close()


@pytest.fixture
def relay(shared, connect_relay):
    return connect_relay(shared)


@pytest.fixture
def auto(relay):
    """A chat that is bound in auto mode."""
    return relay.chat().bind("auto")


@pytest.fixture
def asking(relay):
    """A chat that is bound in ask mode."""
    return relay.chat().bind()
