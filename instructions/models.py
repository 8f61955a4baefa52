"""Where Django finds the models of this app's subjects."""
# ruff: noqa: F401

from instructions.artifacts.models import Artifact
from instructions.conversations.models import Binding, Conversation, Hold
from instructions.network.models import HostQuestion
from instructions.nodes.models import Node
from instructions.pipeline.models import DedupeKey, Instruction, Message, SeenFile, StepWords
from instructions.pipeline.news.models import NewsItem
from instructions.policy.models import PolicyRule
from instructions.targets.mcp.models import McpServer
from instructions.tools.jobs.models import Job
from instructions.undo.models import Change, Checkpoint, UndoRequest
from instructions.workspaces.models import Workspace
