import platform

from conductor import __version__, system
from instructions.sandbox.probe import probe, shell_name
from instructions.tools.base import Params, Result, Risk, StepContext, tool


def system_name() -> str:
    return f"{system.name()} ({platform.machine()})"


@tool("status", risk=Risk.READ, example="@conductor::status")
def status(params: Params, step: StepContext) -> Result:
    """Show the workspace, the mode and the machine that tools run on."""
    sandbox = probe()
    facts = {
        "conductor": __version__,
        "workspace": step.folder.root,
        "mode": step.mode,
        "system": system_name(),
        "shell": shell_name(),
        "sandbox": sandbox.name if sandbox.available else "none",
    }
    return Result("\n".join(f"{name}: {value}" for name, value in facts.items()))
