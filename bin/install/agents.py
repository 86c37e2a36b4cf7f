"""Setup's offer to record the agents that have no hooks. None is recorded unless the user says so."""

from collections.abc import Iterator

from lib.errors import Problem
from lib.memory import Memory
from serve.clients import connecting
from serve.clients.known import McpClient, clients
from session import readers
from session.capture.keys import CONNECTED


def unconnected(memory: Memory) -> dict[str, McpClient]:
    """Returns the clients, by name, that have sessions on this machine and are not recorded."""
    recorded = memory.values.get(CONNECTED).keys()
    waiting = {name: client for name, client in clients(memory.config).items() if recorded.isdisjoint(client.swept)}
    return {name: client for name, client in waiting.items() if next(readers.discover(client.swept), None)}


def question(client: McpClient) -> str:
    return f"Record {client.title}'s sessions, and give it the MCP server?"


def settle(memory: Memory, found: dict[str, McpClient], chosen: list[str]) -> Iterator[str]:
    """Connects the chosen clients, and says how to connect the rest."""
    outcomes = [connecting.connect(memory, found[name]) for name in chosen]
    yield from (line for outcome in outcomes for line in outcome.done)
    if rest := [name for name in found if name not in chosen]:
        yield f"Not recorded: {', '.join(rest)}. To record them, run `episodic connect {' '.join(rest)}`."
    if troubles := [trouble for outcome in outcomes for trouble in outcome.troubles]:
        raise Problem(" ".join(troubles))
