import ctypes
import os
import platform
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.commands import make_folder, require_sandbox, run

PYTHON = Path(sys.executable).resolve()


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path, readable=(Path(sys.base_prefix),))


@contextmanager
def listening(family, address):
    """Yield a command that connects to a listener of the test's own."""
    with socket.socket(family) as listener:
        listener.bind(address)
        listener.listen()
        yield f'{PYTHON} -c "import socket; socket.socket({family:d}).connect({listener.getsockname()!r})"'


def test_a_port_of_the_host_takes_the_network_option(folder):
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as connect:
        result = run(folder, connect)
        assert not result.ok
        assert '"network": true' in result.text
        assert run(folder, connect, network=True).ok


def test_the_only_interface_is_a_loopback(folder):
    assert run(folder, "tail -n +3 /proc/net/route; grep -c ' lo:' /proc/net/dev").text == "1\n"
    assert run(folder, "readlink /proc/self/ns/net").text.strip() != str(Path("/proc/self/ns/net").readlink())


def test_name_servers_and_certificates_come_with_the_network(folder):
    look = "cat /etc/resolv.conf /etc/hosts; ls -L /etc/ssl/certs/ | wc -l"
    assert run(folder, look, network=True).text == run(folder, look, sandbox=False).text


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("visible", [False, True], ids=["in /tmp", "in a readable folder"])
def test_a_socket_file_of_the_host_is_out_of_reach(folder, visible, network):
    with tempfile.TemporaryDirectory(dir="/tmp") as place, listening(socket.AF_UNIX, f"{place}/s") as connect:
        if visible:
            folder = replace(folder, readable=(*folder.readable, Path(place)))
        assert "Error: [Errno" in run(folder, connect, network=network).text
        assert run(folder, connect, sandbox=False).ok


def test_the_folders_of_service_sockets_are_not_there(folder):
    assert run(folder, "ls -A /run; ls -A /var/run 2>/dev/null; true").text == "conductor\n"


@pytest.mark.parametrize("network", [False, True])
def test_an_abstract_socket_of_the_host_is_out_of_reach(folder, network):
    if network and not has_landlock_scopes():
        pytest.skip("needs Landlock of Linux 6.12 or later")
    with listening(socket.AF_UNIX, f"\0conductor-test-{os.getpid()}") as connect:
        assert "Error: [Errno" in run(folder, connect, network=network).text
        assert run(folder, connect, sandbox=False).ok


def has_landlock_scopes():
    return platform.system() == "Linux" and ctypes.CDLL(None).syscall(444, None, 0, 1) >= 6


SHARING = """
import os, socket, sys, tempfile, threading
from dataclasses import replace
from pathlib import Path
from instructions.policy.hiding import Hiding
from instructions.sandbox import commands, loopback, processes, sockets
from instructions.sandbox.output import Output
from instructions.workspaces.folder import Folder

python, uid = sys.argv[1], int(sys.argv[2])
if uid != os.getuid():
    # The supervisor drops its own privileges once loaded, since that user may be unable to read this Python.
    drop = f"os.setgroups([]); os.setgid({uid}); os.setuid({uid}); supervisor.libc.prctl(4, 1, 0, 0, 0)"
    from instructions.sandbox import supervisor
    with tempfile.NamedTemporaryFile("w") as wrapper:
        wrapper.write(f"import os, sys; sys.path.append({os.getcwd()!r})\\n")
        wrapper.write(f"from instructions.sandbox import supervisor; {drop}; supervisor.main()")
        wrapper.flush()
        supervisor.__file__ = wrapper.name
        processes.spawn(lambda: processes.Launch(["/bin/true"], {}), Output()).wait()
    exec(drop)

with tempfile.TemporaryDirectory(dir="/tmp") as base:
    def command(name, text):
        (root := Path(base, name)).mkdir(exist_ok=True)
        return commands.Command(text, Folder(root, Path(base, "data", name), readable=(Path(sys.base_prefix),)), root)

    def run(name, text, **facts):
        print(commands.run(replace(command(name, text), **facts), 30, threading.Event()).output.text().splitlines()[-1])

    listen = "import signal, socket; s = socket.create_server(('127.0.0.1', 0))"
    listen += "; print(s.getsockname()[1]); signal.pause()"
    server = commands.start(command("a", f'{python} -c "{listen}"'), Output())
    while not server.output.text().endswith("\\n") and not server.finished.is_set():
        server.read()
    for name in "ab":
        run(name, f"(: < /dev/tcp/127.0.0.1/{int(server.output.text())}) && echo reached || echo refused")
    run("a", "git init -q; id -u")
    run("a", "touch .git/hooks/x || echo protected")
    run("a", "mkdir secrets; echo KEY | tee open .env > secrets/plan.txt; git config user.name Ada && echo set")
    run("a", "grep -rl ^KEY . | xargs", read_only=True, hiding=Hiding(denied=("secrets/**",), likely_secrets=True))
    port, root = int(server.output.text()), loopback.root_of(server.keeper_id())
    print("seen" if [one.port for one in sockets.tcp_sockets(server.process_ids())] == [port] else "unseen")
    with loopback.new_socket(root, socket.AF_INET) as inward, loopback.new_socket(root, socket.AF_INET) as outward:
        inward.connect(("127.0.0.1", port))
        outward.bind(("127.0.0.1", 80))
        outward.listen()
        run("a", "(: < /dev/tcp/127.0.0.1/80) && echo proxied")
    server.end()
    server.wait()
"""


@pytest.mark.parametrize("unprivileged", [False, True], ids=["as this user", "as nobody"])
def test_a_workspaces_commands_share_one_loopback_on_which_the_server_can_listen_and_connect(unprivileged):
    require_sandbox()
    python, uid = PYTHON, os.getuid()
    if unprivileged:
        python, uid = Path("/usr/bin/python3"), 65534
        if os.getuid() != 0 or not python.exists():
            pytest.skip("needs root, to change user, and a system Python")
    done = subprocess.run(
        [sys.executable, "-c", SHARING, python, str(uid)],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[3],
    )
    assert done.stdout.split() == ["reached", "refused", str(uid), "protected", "set", "./open", "seen", "proxied"], (
        done.stderr
    )
