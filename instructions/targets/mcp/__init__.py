"""MCP servers as targets. Only `session`, `transports` and `results` import the SDK, on first use."""
