"""Apart from the models, for commands that run without Django's setup."""

MCP_PLATFORM = "mcp"
"""Of every conversation whose messages are tool calls over MCP. No site can have this name."""
