"""Where Django finds the models of this app's subjects."""

from instructions.artifacts.models import Artifact
from instructions.conversations.models import Binding, Conversation, Hold
from instructions.nodes.models import Node
from instructions.pipeline.models import DedupeKey, Instruction, Message
from instructions.policy.models import PolicyRule
from instructions.targets.mcp.models import McpServer
from instructions.tools.jobs.models import Job
from instructions.undo.models import Checkpoint, UndoRequest
from instructions.workspaces.models import Workspace

__all__ = [
    "Artifact",
    "Binding",
    "Checkpoint",
    "Conversation",
    "DedupeKey",
    "Hold",
    "Instruction",
    "Job",
    "McpServer",
    "Message",
    "Node",
    "PolicyRule",
    "UndoRequest",
    "Workspace",
]
