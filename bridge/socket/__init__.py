"""The WebSocket that browsers connect to."""
