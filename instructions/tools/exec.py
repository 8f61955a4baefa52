"""`exec`: run a shell command and wait for it."""

import os
import time
from typing import Self

from pydantic import Field, field_validator, model_validator

from conductor.masking.results import holds_mask
from instructions.sandbox import commands
from instructions.sandbox.advice import WRITE_REFUSED, advice, hiding_note, needs_more_than_a_look
from instructions.sandbox.limits import advice_on, failure_of
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, Uses, tool
from instructions.tools.files.near_names import describe_nearest_names


class CommandParams(Params):
    command: str = Field(min_length=1, description="The shell command. It may run over several lines.")
    cwd: str = Field(".", description="The folder to run in, relative to the workspace.")
    network: bool = Field(
        False, description="Give the command the whole network, in place of the proxy. A person may have to approve."
    )
    sandbox: bool = Field(True, description="Set to false to run outside the sandbox. A person may have to approve.")

    @field_validator("command")
    @classmethod
    def fits_a_shell(cls, command: str) -> str:
        if "\0" in command:
            raise ValueError("a command cannot hold a NUL character; write it as printf '\\0'")
        return command

    def prepare(self, step: StepContext) -> commands.Command:
        if holds_mask(self.command):
            raise ToolError(
                "The command holds a mask, which stands for a secret that you were not shown and could overwrite it. "
                "Leave that value alone, or ask the person to put it in."
            )
        cwd = step.folder.resolve(self.cwd)
        if not cwd.is_dir() or not os.access(cwd, os.X_OK):
            nearest = "" if cwd.exists() else describe_nearest_names(step.folder, self.cwd)
            remedy = nearest or "Make it first, or leave cwd out."
            raise ToolError(f"cwd {self.cwd} is not a folder that can be entered. {remedy}")
        return commands.Command(
            self.command,
            step.folder,
            cwd,
            self.network,
            self.sandbox,
            step.read_only,
            hiding=step.hiding,
            outlet=step.outlet(self.command),
            limits=step.limits,
            watch=step.show_output,
        )


class ExecParams(CommandParams):
    timeout_seconds: float = Field(120, gt=0, le=3600, description="The command is ended after this long.")
    read_only: bool | None = Field(
        None,
        description="With true, it runs with no question, has no network and can change nothing. "
        "Everyday reading commands run so by themselves, unless this is false.",
    )

    @model_validator(mode="after")
    def looks_from_the_sandbox(self) -> Self:
        if self.read_only and (self.network or not self.sandbox):
            raise ValueError("a read_only command stays in the sandbox, with no network; leave one of the options out")
        return self


RUNS_COMMAND = Uses(runs="command", cwd="cwd")


@tool(
    "exec",
    risk=Risk.CHANGE,
    example="@conductor::exec::git status",
    main="command",
    uses=RUNS_COMMAND,
    slow=True,
    takes_checkpoint=True,
)
def execute(params: ExecParams, step: StepContext) -> Result:
    """Run a shell command in the workspace and return its output.

    Each command gets a new shell, with no input or terminal. Whatever it leaves in the background is ended with it,
    so start servers, and programs that prompt, with jobs/start.
    """
    command = params.prepare(step)
    deadline = time.monotonic() + params.timeout_seconds
    ran = commands.run(command, params.timeout_seconds, step.stop, step.take_checkpoint)
    output = ran.output.text()
    if ran.overrun:
        failure, notes = failure_of(ran.overrun), [advice_on(ran.overrun)]
    elif ran.was_ended and not step.stop.is_set() and time.monotonic() >= deadline:
        failure = f"timed out after {params.timeout_seconds:g} s"
        notes = ["For more time, raise timeout_seconds (up to 3600) or use jobs/start."]
    elif ran.was_ended or ran.exit_code is None:
        failure, notes = "stopped", []
    elif ran.exit_code or ran.restored:
        failure = f"exit code {ran.exit_code}" if ran.exit_code else "changed a protected path"
        notes = [advice(command, output)]
    else:
        # `| tail` and `|| true` hide a failure.
        swallowed = params.read_only and "|" in command.text and needs_more_than_a_look(command, output)
        failure, notes = "", [advice(command, output) if swallowed or WRITE_REFUSED.search(output[-20_000:]) else ""]
    notes.append(hiding_note(command, output))
    if not (failure or any(notes)):
        return Result(output)
    notes += [f'{path} is protected and was put back. Changing it takes "sandbox": false.' for path in ran.restored]
    lines = [output.removesuffix("\n"), *(f"[{step.word(note)}]" for note in (*notes, failure) if note)]
    return Result("\n".join(filter(None, lines)), ok=not failure, error=failure)
