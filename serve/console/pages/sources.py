"""What is recorded, and the settings that give a client the memory."""

from starlette.responses import Response

from serve.clients import entry
from serve.clients.sources import every
from serve.console.visit import Visit


def sources(visit: Visit) -> Response:
    """Shows the clients.

    The token is left out, since the cookie alone opens this page, and pages end up in screenshots.
    """
    memory, address = visit.memory, str(visit.request.url.replace(path="/mcp", query=""))
    over_http = {"type": "http", "url": address, "headers": {"Authorization": "Bearer TOKEN"}}
    return visit.show(
        "sources",
        sources=every(memory),
        address=address,
        local=entry.snippet(entry.make(memory.places)),
        remote=entry.snippet(over_http),
    )
