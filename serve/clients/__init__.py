"""Giving MCP clients our server, and taking it away again."""

from serve.clients.connecting import disconnect_all

__all__ = ["disconnect_all"]
