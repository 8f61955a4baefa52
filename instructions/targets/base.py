"""What a target is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from instructions.conversations.models import Binding
from instructions.language import Call, Signature
from instructions.policy.actions import Action
from instructions.policy.rules import Rule
from instructions.tools.base import Pending, Preview, Result, StepContext, Uses
from instructions.tools.describe import explain_schema
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace, stricter


@dataclass(frozen=True)
class Reach:
    """What a message may reach: its workspace, and its conversation's binding, which a script's message may lack."""

    workspace: Workspace
    binding: Binding | None = None
    scripted: bool = False
    """A script sent it. A script may name a person's chat, but never gets a freer mode than the workspace's."""
    over_mcp: bool = False
    """A client called a tool. Its mode is set by its grant or its workspace, and no approval card widens that."""

    @property
    def mode(self) -> str:
        mode = self.binding.effective_mode if self.binding else self.workspace.mode
        return stricter(mode, self.workspace.mode) if self.scripted else mode


class Target(ABC):
    name: str
    summary: str
    """One line for `describe`."""
    workspace: Workspace
    """Its steps run on this workspace's node."""
    uses_files = False
    """Whether its steps work in the workspace, and so get checkpoints, by `StepContext.take_checkpoint`."""

    @abstractmethod
    def signature(self, tool: str) -> Signature:
        """Raise UnknownName for a tool that it lacks, or when it is offline."""

    @abstractmethod
    def describe(self) -> str:
        """Its tools, for a model."""

    def tool_names(self) -> Sequence[str] | None:
        """For checking rules, so it asks nobody. None when they are not known."""
        return None

    def describe_tool(self, tool: str) -> str:
        """One of its tools in full. Raises UnknownName."""
        signature = self.signature(tool.lower())
        return f"{explain_schema(signature.schema, {})}\n\nExample:\n{signature.example}"

    @abstractmethod
    def action(self, call: Call, folder: Folder | None) -> Action:
        """What policy needs to know. `folder` is None away from the workspace's own node."""

    @abstractmethod
    def run(self, call: Call, step: StepContext) -> Result | None:
        """Carry the call out. To free the worker for a long wait, return None and call `finish_step` later."""

    def uses(self, tool: str) -> Uses:
        return Uses()

    def preview(self, call: Call, folder: Folder, pending: Pending) -> Preview | None:
        return None

    def place(self, preferred: Sequence[Workspace]) -> "Target":
        """A pool of nodes chooses one here, if it can the node of a workspace in `preferred`."""
        return self

    def rules(self, stored: Sequence[Rule]) -> Sequence[Rule]:
        """The stored rules, adapted to this target where it has several names."""
        return stored

    def is_slow(self, tool: str) -> bool:
        return False
