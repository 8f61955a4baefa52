"""A person on Windows or a Mac has no compiler. uv resolves for their system, and reads markers as it would."""

import os
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).resolve().parents[2]
WINDOWS, INTEL_MAC, ARM_MAC = "x86_64-pc-windows-msvc", "x86_64-apple-darwin", "aarch64-apple-darwin"
pytestmark = [pytest.mark.slow, pytest.mark.deployment]


def resolve(system, *options):
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-header", "--no-annotate"]
    command += ["--python-platform", system, "--python-version", "3.11", *options]
    env = {"SSL_CERT_FILE": ssl.get_default_verify_paths().cafile} | os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    env = {name: value for name, value in env.items() if value}
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True, timeout=50)
    assert done.returncode == 0, done.stderr
    return dict(line.split("==") for line in done.stdout.splitlines())


@pytest.mark.parametrize("system", [WINDOWS, INTEL_MAC, ARM_MAC])
def test_the_pinned_dependencies_resolve_from_wheels(system):
    versions = resolve(system, "--only-binary", ":all:", "--constraint", "constraints.txt")
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    assert versions.keys() - {canonicalize_name(Requirement(line).name) for line in lines} == set()
    assert ("pywin32" in versions, "inotify-simple" in versions) == (system == WINDOWS, False)


@pytest.mark.parametrize("system", [INTEL_MAC, ARM_MAC])
def test_without_the_pins_a_mac_is_not_led_to_a_version_that_it_would_have_to_compile(system):
    """pipx reads no constraints, and takes the newest version even if that has no wheel."""
    newest, with_wheels = resolve(system), resolve(system, "--only-binary", ":all:")
    assert [newest[name] for name in ("autobahn", "cryptography")] == [
        with_wheels[name] for name in ("autobahn", "cryptography")
    ]
