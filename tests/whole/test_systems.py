"""Only the seam, the sandbox and the login service know which system they are on."""

import ast
from pathlib import Path

import pytest

from conductor import APPS

pytestmark = pytest.mark.pure

ROOT = Path(__file__).parents[2]
SEAM = ROOT / "conductor/system"
MAY_ASK = (
    SEAM,
    ROOT / "instructions/sandbox",
    ROOT / "conductor/installation/login_service.py",
    ROOT / "conductor/installation/windows_login.py",
)
QUESTIONS = {"sys.platform", "os.name", "os.uname", "sys.getwindowsversion", "sysconfig.get_platform"}
QUESTIONS |= {f"platform.{name}" for name in ("system", "uname", "platform", "mac_ver", "win32_ver", "release")}
QUESTIONS |= {f"psutil.{name}" for name in ("LINUX", "MACOS", "WINDOWS", "POSIX")}
POSIX_ONLY = {"fcntl", "termios", "pty", "tty", "pwd", "grp", "resource", "syslog", "posix", "curses", "readline"}
WINDOWS_ONLY = {"msvcrt", "winreg", "_winapi", "nt", "pywintypes", "win32api", "win32con", "win32file", "win32job"}
ONE_SIDE = {"conductor.system.posix", "conductor.system.windows"}
ONE_SIDE |= {f"instructions.sandbox.{name}" for name in ("supervised", "supervisor", "job_objects")}


def knowledge_of_the_system(source):
    imported, used, found = set(), set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.add(f"{node.value.id}.{node.attr}")
        elif isinstance(node, ast.keyword) and node.arg and node.arg.endswith("dir_fd"):
            found.add(node.arg)  # mypy passes it for Windows, where it raises
    modules = POSIX_ONLY | WINDOWS_ONLY | ONE_SIDE
    found |= {module for module in modules for name in imported if f"{name}.".startswith(f"{module}.")}
    return found | (imported | used) & QUESTIONS


def test_no_other_module_asks_or_imports_what_only_one_system_has():
    files = [path for app in APPS for path in (ROOT / app).rglob("*.py") if not any(map(path.is_relative_to, MAY_ASK))]
    assert len(files) > 300
    found = {str(path.relative_to(ROOT)): knowledge_of_the_system(path.read_text()) for path in files}
    assert {name: known for name, known in found.items() if known} == {}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import sys\nif sys.platform == 'linux': pass", {"sys.platform"}),
        ("from platform import system", {"platform.system"}),
        ("def lock():\n    import fcntl", {"fcntl"}),
        ("from termios import tcflush", {"termios"}),
        ("from conductor.system.posix import locks", {"conductor.system.posix"}),
        ("from instructions.sandbox import supervisor", {"instructions.sandbox.supervisor"}),
        ("os.unlink(name, dir_fd=parent)", {"dir_fd"}),
        ("import posixpath\nfrom conductor.system import locks\nprint(chat.platform, platform.machine())", set()),
    ],
)
def test_the_check_finds_each_kind(source, found):
    assert knowledge_of_the_system(source) == found


def functions_of(path):
    functions = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef))
    return {node.name: ast.unparse(node.args) for node in functions if not node.name.startswith("_")}


@pytest.mark.parametrize("name", sorted(path.name for path in SEAM.glob("posix/[!_]*.py")))
def test_windows_has_each_function_of_the_posix_side_with_the_same_parameters(name):
    posix = functions_of(SEAM / "posix" / name)
    assert posix
    assert posix.items() <= functions_of(SEAM / "windows" / name).items()
