"""Calling MCP tools through the SDK's own client."""

import asyncio
import json

from mcp import Client


def talk(server, conversation):
    """`server` is one of ours, in this process, or the parameters that start one."""

    async def run():
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(run())


def call(server, tool, *, fails=False, **arguments):
    result = talk(server, lambda client: client.call_tool(tool, arguments))
    [block] = result.content
    assert result.is_error == fails, block.text
    return block.text


def schemas(server):
    """The tools as they are sent."""
    tools = talk(server, lambda client: client.list_tools()).tools
    return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]


def schema_bytes(server):
    return len(json.dumps(schemas(server)).encode())
