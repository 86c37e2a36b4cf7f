"""Starts the HTTP server, and stops it on a signal."""

import signal
import socket
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from lib import machine
from lib.errors import BadSettings, Problem
from lib.memory import Memory
from lib.output import warn
from lib.places import places
from serve.console import access, app

_GRACE_SECONDS = 5
"""For requests under way. Docker waits ten before it kills."""
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Problem(f"Cannot listen on {host}, port {port}: {cause}; choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does so only for sockets of its own
    return listener


def run(host: str, port: int, further_names: list[str], *, timeline: bool, write: bool) -> None:
    host = access.host_name(host)
    further = [access.host_name(name) for name in further_names]
    names = [*further, _EVERY_ADDRESS[host]] if host in _EVERY_ADDRESS else [host, *further]  # the link has the first
    home, by_agent = places(), machine.run_by_agent()
    token = access.token(home)
    try:
        with Memory(home) as memory:
            if by_agent and memory.settings.private_kinds:
                warn(
                    "An agent started this server, so private kinds are hidden; start it in your terminal to see them."
                )
    except BadSettings as error:
        warn(f"{error} Until then the console can only pause and resume.")
    keys = access.Access(token.value, names)
    served = app.build(home, keys, by_agent=by_agent, timeline=timeline, write=write)
    config = uvicorn.Config(
        served,
        log_level="error",
        access_log=False,  # addresses hold the token, and what was searched for
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    # uvicorn finishes its requests and then raises the signal again, which is to end us with status 0.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        name = f"[{names[0]}]" if ":" in names[0] else names[0]
        origin = f"http://{name}:{listener.getsockname()[1]}"
        print(f"Console: {origin}/?token={quote(token.value, safe='')}")
        print(f"MCP:     {origin}/mcp (send `Authorization: Bearer {keys.agent_token}`)")
        print(f"Token:   {token.origin}", flush=True)
        if host not in access.LOOPBACK:
            warn("Other machines may reach this address, and nothing is encrypted; use a trusted network or a proxy.")
        uvicorn.Server(config).run([listener])
