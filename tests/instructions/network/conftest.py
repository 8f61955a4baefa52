import json
import re

import pytest

from tests.support.commands import require_sandbox
from tests.support.console import Console
from tests.support.packages import Person, Site
from tests.support.relay import Relay
from tests.support.server import block
from tests.support.upstream import LOGIN, Upstream
from tests.support.waiting import wait_until


class Desk:
    """A server whose person has a home of their own, and is behind an upstream proxy that stands for the internet."""

    def __init__(self, server, person, upstream):
        self.server, self.person, self.upstream = server, person, upstream
        self.relay = Relay(server)
        self.console = Console(server)
        self.chat = self.new_chat()

    def new_chat(self, mode="auto"):
        return self.relay.chat().bind(mode)

    def start(self, command, chat=None, tool="exec", **params):
        if tool == "exec":
            params.setdefault("read_only", False)  # or one that only looks would get no proxy
        answer = (chat or self.chat).say(block(f"{tool}::{json.dumps({'command': command} | params)}"))
        assert answer["type"] == "ack", answer

    def run(self, command, **params):
        self.start(command, **params)
        return self.chat.reply()

    def questions(self, count):
        return wait_until(lambda: len(found := self.server.pending_consents()) == count and found, 60, "questions")

    def grant(self, consent, choice):
        self.server.call("POST", f"/consents/{consent['id']}/grant", {"choice": choice})

    def state_of(self, consent):
        return next(one["state"] for one in self.server.call("GET", "/consents")["items"] if one["id"] == consent["id"])

    @property
    def asked(self):
        """How many questions there have ever been."""
        return len(self.server.call("GET", "/consents?limit=1000")["items"])

    @property
    def allowed(self):
        page = self.console.page("instructions/workspace/1/change/").text
        return re.search(r'<textarea name="allowed_hosts".*?>(.*?)</textarea>', page, re.S)[1].split()

    def allow(self, *hosts, **fields):
        """Save the workspace's form with these hosts, and return the text of the page that follows."""
        page = self.console.page("instructions/workspace/1/change/").text
        numbers = dict(re.findall(r'<input type="number" name="(\w+)" value="(\d+)"', page))
        fields |= numbers | {"name": "project", "mode": "ask", "allowed_hosts": "\r\n".join(hosts)}
        return self.console.act("instructions/workspace/1/change/", **fields)


@pytest.fixture
def site():
    with Site({"/": ("text/plain", b"the page\n")}) as site:
        yield site


@pytest.fixture(scope="session")
def _desk(_start_shared_server, tmp_path_factory):
    require_sandbox()
    # Only the upstream proxy knows any other name.
    names = dict.fromkeys(["inside.test", "direct.test"], "127.0.0.1")
    person = Person(tmp_path_factory.mktemp("person"), names)
    with Upstream() as upstream:
        proxy = dict.fromkeys(["http_proxy", "https_proxy"], f"http://{LOGIN}@127.0.0.1:{upstream.port}")
        env = person.env | proxy | {"no_proxy": "direct.test,pip.test,npm.test"}
        desk = Desk(_start_shared_server(env=env), person, upstream)
        yield desk
        desk.relay.close()


@pytest.fixture
def desk(_desk, site):
    _desk.upstream.leads_to = site
    _desk.upstream.requests.clear()
    _desk.person.lookups.write_text("")
    _desk.chat = _desk.new_chat()
    yield _desk
    for rule in _desk.server.call("GET", "/policy-rules")["items"]:
        if not rule["looking"]:
            _desk.server.call("DELETE", f"/policy-rules/{rule['id']}")
    _desk.server.call("DELETE", f"/bindings/{_desk.chat.binding['id']}")
    _desk.allow()
    _desk.person.pip_conf.write_text("")
    (_desk.person.home / ".npmrc").unlink(missing_ok=True)
