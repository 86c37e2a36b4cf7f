"""The tools as a server of the MCP SDK, which the console serves over HTTP."""

import asyncio
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, Tool

from lib import launcher
from serve.mcp import toolset
from serve.mcp.declaring import Tools


class Server(MCPServer[Any]):
    def __init__(self, tools: Tools) -> None:
        super().__init__(
            toolset.NAME, instructions=toolset.INSTRUCTIONS, version=launcher.version(), log_level="WARNING"
        )
        self.tools = tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None) -> Any:
        meta = context and context.request_context.meta
        return CallToolResult.model_validate(await asyncio.to_thread(self.tools.call, name, arguments, meta))

    async def list_tools(self) -> list[Tool]:
        return [Tool.model_validate(tool) for tool in self.tools.describe()]


def build(timeline: bool = False, write: bool = False, *, folder: str = "") -> Server:
    return Server(toolset.build(timeline, write, folder=folder))
