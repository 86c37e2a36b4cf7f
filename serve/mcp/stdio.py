"""MCP over standard input and output: one JSON-RPC message to a line.

Every session starts this server, and importing the SDK would take two thirds of that time. A server with only tools
needs little of the protocol, so that part is written here. The tests talk to it with the SDK's client.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec

from lib import launcher
from serve.mcp import toolset
from serve.mcp.declaring import Tools

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSIONS = ("2026-07-28",)
"""These have no handshake: each request names its version."""
_VERSION, _SERVER_INFO = "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/serverInfo"
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS, _BAD_VERSION = -32700, -32600, -32601, -32602, -32022
_ABOUT = {"capabilities": {"tools": {"listChanged": False}}, "instructions": toolset.INSTRUCTIONS}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_EMPTY_LISTS = {
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
"""Some clients ask for these whatever the capabilities say."""

_Json = dict[str, Any]


class _Params(msgspec.Struct, rename="camel"):
    """Those of all the methods together."""

    name: str = ""
    arguments: _Json | None = None
    protocol_version: str = ""
    request_id: int | str | None = None
    meta: _Json | None = msgspec.field(default=None, name="_meta")


class _Message(msgspec.Struct):
    method: str = ""
    id: int | str | None = None
    params: _Params | None = None


def _error(code: int, message: str, **more: object) -> _Json:
    return {"error": {"code": code, "message": message, **more}}


def _respond(tools: Tools, method: str, params: _Params) -> _Json:
    """Returns a response's `result` or `error`."""
    info, version = {"name": toolset.NAME, "version": launcher.version()}, (params.meta or {}).get(_VERSION)
    if method == "initialize":
        agreed = params.protocol_version if params.protocol_version in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
        return {"result": {"protocolVersion": agreed, "serverInfo": info, **_ABOUT}}
    if version not in (None, *_HANDSHAKE_VERSIONS, *_STATELESS_VERSIONS):
        versions = {"supported": _STATELESS_VERSIONS, "requested": version}
        return _error(_BAD_VERSION, "Unsupported protocol version", data=versions)
    result: _Json
    if method == "ping":
        result = {}
    elif method == "server/discover":
        result = {"supportedVersions": _STATELESS_VERSIONS, **_ABOUT}
    elif method == "tools/list":
        result = {"tools": tools.describe()}
    elif method == "tools/call":
        result = tools.call(params.name, params.arguments or {}, params.meta)
    elif method in _EMPTY_LISTS:
        result = {_EMPTY_LISTS[method]: []}
    else:
        return _error(_NO_SUCH_METHOD, "Method not found")
    if version in _STATELESS_VERSIONS:
        result |= {"resultType": "complete", "_meta": {_SERVER_INFO: info}}
        result |= _UNCACHED if method.endswith(("/list", "/discover")) else {}
    return {"result": result}


class _Connection:
    def __init__(self, tools: Tools, output: BinaryIO) -> None:
        self._tools, self._output, self._writing = tools, output, threading.Lock()
        self._awaited: set[int | str | None] = set()

    def receive(self, line: bytes) -> None:
        """Starts to answer a request. Each has a thread, so that a slow tool holds up no other."""
        data = None
        try:
            data = json.loads(line.decode(errors="replace"))
            message = msgspec.convert(data, _Message)
        except msgspec.ValidationError as error:
            if isinstance(data, dict) and isinstance(data.get("id"), int | str):
                return self._send(data["id"], _error(_INVALID_PARAMS, str(error)))
            return self._send(None, _error(_INVALID_REQUEST, str(error)))
        except (ValueError, RecursionError):
            return self._send(None, _error(_PARSE_ERROR, "Parse error"))
        params = message.params or _Params()
        if message.method == "notifications/cancelled":
            self._awaited.discard(params.request_id)
        elif message.method and message.id is not None:
            self._awaited.add(message.id)
            threading.Thread(target=self._answer, args=(message.id, message.method, params)).start()
        return None

    def _answer(self, request: int | str, method: str, params: _Params) -> None:
        response = _respond(self._tools, method, params)
        if request in self._awaited:
            self._awaited.discard(request)
            self._send(request, response)

    def _send(self, request: int | str | None, response: _Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request, **response}, separators=(",", ":"))
        with self._writing, suppress(BrokenPipeError):
            self._output.write(f"{line}\n".encode())
            self._output.flush()


def serve(tools: Tools) -> None:
    """Serves until the input ends. Calls that are under way are finished before the process exits."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:  # no stray print or child process can then disturb the client
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    connection = _Connection(tools, responses)
    for line in requests:
        if line.strip():
            connection.receive(line)
