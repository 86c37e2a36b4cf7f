import signal
import socket
import stat

import pytest

from lib.errors import BadInput
from lib.privacy import pauses
from serve.console import access, commands
from tests.support.console import hidden_fields, serving, submit
from tests.support.model import wait_until

PING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def test_nothing_is_shown_without_the_token(site):
    stranger = site.server.client()
    for address in [*site.pages.values(), "/?token=wrong", "/?token=トークン", "/static/../wiki", "/nowhere"]:
        answer = stranger.get(address)
        assert answer.status_code == 401 and "A token is needed" in answer.text
    assert stranger.post("/mcp", json=PING, headers=ACCEPT | {"Authorization": "Bearer wrong"}).status_code == 401
    assert stranger.get("/health").text == "ok\n"


def test_the_link_is_swapped_for_a_cookie_that_is_not_the_token(site):
    client, token = site.server.client(), site.server.token
    answer = client.get(f"/search?q=在庫&token={token}")
    [cookie] = client.cookies.jar
    assert (answer.status_code, answer.headers["location"]) == (303, f"{cookie.path}/search?q=%E5%9C%A8%E5%BA%AB")
    assert "HttpOnly" in answer.headers["set-cookie"] and token not in answer.headers["set-cookie"]
    [value] = client.cookies.values()
    assert client.get("/", headers={"Cookie": f"{cookie.name}={value}"}).status_code == 401
    assert client.post(f"{cookie.path}/mcp", json=PING, headers=ACCEPT).status_code == 401
    assert client.post("/mcp", json=PING, headers=ACCEPT | {"Authorization": f"Bearer {value}"}).status_code == 401
    assert token not in client.get(f"{cookie.path}/sources").raise_for_status().text
    elsewhere = client.get(f"{site.server.origin}//other.example/?token={token}")
    assert elsewhere.headers["location"] == f"{cookie.path}/other.example/"
    assert cookie.path not in site.server.client().get("/").text
    assert site.server.client().get(f"{cookie.path}/").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8900"}, 200),
        ({"Host": "nas.example", "Origin": "https://nas.example"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Host": "other.example@localhost"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked_for_pages_and_tools_alike(site, headers, status):
    client = site.server.client(headers=ACCEPT | headers | {"Authorization": f"Bearer {site.server.token}"})
    assert client.get("/types").status_code == client.post("/mcp", json=PING).status_code == status


def test_the_token_for_agents_opens_mcp_and_does_not_sign_in(site):
    client, token = site.server.client(), access.Access(site.server.token).agent_token
    assert client.post("/mcp", json=PING, headers=ACCEPT | {"Authorization": f"Bearer {token}"}).status_code == 200
    assert client.get(f"/?token={token}").status_code == 401


def test_a_change_needs_our_own_form(visitor):
    key = hidden_fields(visitor.get("/privacy"))["key"]
    for action in ("/pause", "/resume", "/forget", "/exclude", "/types", "/types/worklog", "/summaries"):
        assert visitor.post(action, data={"key": "guess"}).status_code == 403
        assert visitor.post(action, data={"key": key}, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert visitor.get(f"/pause?key={key}").status_code == 405
    assert "Recording is paused" not in visitor.get("/privacy").text


def test_no_path_leaves_the_store(site, visitor):
    outside = site.machine.store.parent / "outside.md"
    outside.write_text("Not in the store")
    for folder in ("wiki", "raw", "episodes", "static", "types", "summaries"):
        for path in (
            "..%2F..%2Foutside.md",
            "%2e%2e/%2e%2e/outside.md",
            outside,
            "..%2Fstore.toml",
            "..%2Fapp.py",
            "%00",
        ):
            assert visitor.get(f"/{folder}/{path}").status_code == 404, (folder, path)


def test_every_answer_forbids_scripts_frames_and_caching(site, visitor):
    for answer in (visitor.get("/types"), visitor.get("/nowhere"), site.server.client().get("/")):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "script" not in policy
        assert answer.headers["cache-control"] == "no-store"


def test_it_wakes_the_worker_stops_cleanly_and_keeps_its_token(machine):
    with serving(machine) as first:
        assert first.origin.startswith("http://127.0.0.1:")
        wait_until((machine.places.state / "wake").exists)
        assert "Nothing is recorded yet" in first.visitor().get("/").text
        first.process.send_signal(signal.SIGTERM)
        assert first.process.wait() == 0
    assert stat.S_IMODE((machine.places.state / "token").stat().st_mode) == 0o600
    assert access.token(machine.places).value == first.token
    assert machine.processes() == []


def test_the_tokens_source_is_named(machine, monkeypatch):
    assert f"from {machine.places.state / 'token'} (to revoke it, delete" in access.token(machine.places).origin
    monkeypatch.setenv("EPISODIC_TOKEN", "an-invented-token")
    assert "from EPISODIC_TOKEN (to revoke it, change" in access.token(machine.places).origin


def test_it_starts_and_pauses_for_an_hour_with_broken_settings(machine):
    machine.places.config.write_text("backend = = none")
    with serving(machine) as server:
        assert [server.process.stdout.readline().split()[0] for _ in range(2)] == ["MCP:", "Token:"]
        visitor = server.client(follow_redirects=True)
        visitor.base_url = visitor.get(server.link).url
        page = visitor.get("/privacy").text
        assert "config.toml" in page
        assert 'value="1h"' in page
        assert "paused until 20" in submit(visitor, "/pause", **{"for": "1h"}).text
        start, end = pauses.current(machine.places)
        assert end - start == pytest.approx(3600)
        submit(visitor, "/resume")
        assert pauses.current(machine.places) is None


def test_what_prevents_a_start_is_named(machine, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = machine.run("serve", "--port", taken.getsockname()[1], code=1).stderr
    assert "already in use; choose another --port" in refusal
    with pytest.raises(BadInput, match="--timeline"):
        commands.serve(port=0, write=True)
    monkeypatch.setenv("EPISODIC_TOKEN", "short")
    with pytest.raises(BadInput, match="16 to 512"):
        commands.serve(port=0)
