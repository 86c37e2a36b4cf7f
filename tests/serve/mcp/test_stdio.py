"""The protocol on standard input and output, line by line."""

import json
import subprocess

from lib.places import ROOT
from serve.mcp.server import build
from tests.support.tools import schemas

VERSION = "io.modelcontextprotocol/protocolVersion"


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def test_every_request_is_answered_whatever_came_before_it_and_the_sdk_is_not_loaded(machine):
    lines = [
        request(1, "initialize", protocolVersion="2025-03-26"),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        "not JSON",
        "",
        request(2, "initialize", protocolVersion="1999-01-01"),
        request(3, "tools/list"),
        request(4, "tools/call", name="search_memory", arguments={"query": "\ud800 語", "limit": "3"}),
        request(5, "tools/call", name="search_memory", arguments={"limit": "many"}),
        request(6, "tools/call", name="search_memory", arguments=[]),
        request(7, "tools/call", name="absent"),
        request(8, "no/such"),
        request(9, "tools/list", _meta={VERSION: "2999-01-01"}),
        request("last", "ping"),
    ]
    command = [machine.env["EPISODIC_PYTHON"], "-X", "importtime", ROOT / "bin/main.py", "mcp"]
    done = subprocess.run(command, input="\n".join(lines), env=machine.env, capture_output=True, text=True, check=True)
    answers = {answer["id"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    assert answers[1]["result"]["protocolVersion"] == "2025-03-26"
    assert answers[2]["result"]["protocolVersion"] == "2025-11-25"
    assert answers[3]["result"]["tools"] == schemas(build())
    assert [answers[number]["result"]["isError"] for number in (4, 5, 7)] == [False, True, True]
    assert "query: Field required" in answers[5]["result"]["content"][0]["text"]
    assert [answers[number]["error"]["code"] for number in (None, 6, 8, 9)] == [-32700, -32602, -32601, -32022]
    assert answers["last"]["result"] == {}
    assert " mcp.server" not in done.stderr
