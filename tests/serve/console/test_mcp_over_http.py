import asyncio
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.console import serving

TOKEN = "an+invented/token&0123456789"


def connected(origin, token):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120)
    return Client(streamable_http_client(f"{origin}/mcp", http_client=http))


def test_eight_clients_append_at_once_and_nothing_is_lost(machine):
    async def append(origin, writer):
        async with connected(origin, TOKEN) as client:
            payloads = [{"text": f"記録 {writer}-{number}"} for number in range(5)]
            results = [await client.call_tool("mem_append", {"type": "worklog", "payload": p}) for p in payloads]
        return [json.loads(result.content[0].text)["id"] for result in results]

    async def together(origin):
        return await asyncio.gather(*(append(origin, writer) for writer in range(8)))

    with serving(machine, "--timeline", "--write", env={"EPISODIC_TOKEN": TOKEN}) as server:
        acknowledged = [entry for ids in asyncio.run(together(server.origin)) for entry in ids]
        assert "40 entries" in server.visitor().get("/types/worklog").text
        server.process.kill()
    machine.flush()
    stored = {meta["id"]: meta["title"] for meta, _ in machine.episodes("entry").values()}
    assert sorted(stored) == sorted(acknowledged)
    assert set(stored.values()) == {f"記録 {writer}-{number}" for writer in range(8) for number in range(5)}


def test_by_default_the_tools_only_read(site):
    async def ask():
        async with connected(site.server.origin, site.server.token) as client:
            return (await client.list_tools()).tools, await client.call_tool("timeline", {"period": "yesterday"})

    tools, answer = asyncio.run(ask())
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert "差分同期の切り替え会議" in answer.content[0].text
