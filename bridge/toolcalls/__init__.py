"""Conductor's tools for clients that call them over MCP. Each call is a message with one step."""
