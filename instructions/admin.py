"""Where Django finds the admins of this app's subjects."""

import instructions.conversations.admin
import instructions.pipeline.admin
import instructions.policy.admin
import instructions.targets.mcp.admin
import instructions.tools.jobs.admin
import instructions.workspaces.admin  # noqa: F401
