import platform
from pathlib import Path

from conductor import __version__
from instructions.sandbox.probe import probe, shell
from instructions.tools.base import Params, Result, Risk, StepContext, tool


def system_name() -> str:
    return f"{platform.system().replace('Darwin', 'macOS')} ({platform.machine()})"


@tool("status", risk=Risk.READ, example="@conductor::status")
def status(params: Params, step: StepContext) -> Result:
    """Show the workspace, the mode and the machine that tools run on."""
    sandbox = probe()
    facts = {
        "conductor": __version__,
        "workspace": step.folder.root,
        "mode": step.mode,
        "system": system_name(),
        "shell": Path(shell()).name,
        "sandbox": sandbox.name if sandbox.available else "none",
    }
    return Result("\n".join(f"{name}: {value}" for name, value in facts.items()))
