"""One loopback server plays Jina Reader, or the site itself. Public URLs are only ever text that is sent to it."""

import gzip
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from lib.errors import BadInput
from lib.places import ROOT
from recording.web import download, jina
from recording.web.archive import save_page
from recording.web.download import FetchFailed
from tests.support.machine import DATA

URL = "https://example.com/blog/idempotency-keys"
PROSE = "循環棚卸しでは、動きの速い品目を毎週、遅い品目を四半期ごとに数える。①から始める。" * 8
HTML = "<html><head>{}<title>棚卸し</title></head><body><nav>menu</nav><article><p>{}</p></article></body></html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, headers, data = server.replies.pop(0) if server.replies[1:] else server.replies[0]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for chunk in [data] if isinstance(data, bytes) else data:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def article(content="Give each write a key.", **data):
    return 200, {}, json.dumps({"code": 200, "data": {"title": "Keys: a guide", "content": content} | data}).encode()


def error(status, **headers):
    return status, headers, json.dumps({"data": None, "code": status, "message": "the reason"}).encode()


@pytest.fixture(autouse=True)
def server(machine, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url = machine.env["JINA_BASE_URL"] = f"http://127.0.0.1:{server.server_address[1]}"
    server.requests, server.replies, server.waits, server.handle_error = [], [article()], [], lambda *_: None
    monkeypatch.setenv("JINA_BASE_URL", server.url)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(jina, "resolve", lambda host: {"wiki.example.com": ["10.0.0.8"]}.get(host, []))
    monkeypatch.setattr(jina, "time", SimpleNamespace(time=lambda: 0, sleep=server.waits.append))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def memory(machine):
    with machine.memory() as memory:
        yield memory


def test_the_script_archives_through_jina_with_the_key_from_its_file(machine, server):
    url = "https://172.32.0.1/a?b=1"  # a literal, so that the real program looks up no name
    (machine.home / ".config/jina").mkdir()
    (machine.home / ".config/jina/secrets.env").write_bytes(b'\xef\xbb\xbfexport JINA_API_KEY="jina_k"\r\n')
    done = machine.call(ROOT / "recording/web/fetch-jina.sh", url, "--tags", "api、retry")
    ((path, (meta, body)),) = machine.episodes("web").items()
    assert (done.stdout, body) == (f"{machine.store / path}\n", "Give each write a key.\n")
    assert (meta["title"], meta["source_url"], meta["tags"]) == ("Keys: a guide", url, ["api", "retry"])
    assert (meta["fetched_via"], meta["http_status"]) == ("jina-reader", "200")
    assert [(r.path, r.headers["authorization"]) for r in server.requests] == [(f"/{url}", "Bearer jina_k")]
    server.replies = [error(401)]
    assert "JINA_API_KEY" in machine.run("web", url, code=4).stderr


def test_a_changed_page_is_revised_and_an_unchanged_one_left_alone(memory, server):
    first = save_page(memory, URL, title="Mine", tags=["api"])
    before = first.file.read_bytes()
    assert save_page(memory, URL + "#part") == first and first.file.read_bytes() == before
    server.replies = [article("New advice.")]
    assert save_page(memory, URL, tags=["retry"]) == first
    old, new = memory.episodes.revisions(first.id)
    assert (old.status, new.text("supersedes"), new.body) == ("superseded", old.path, "New advice.\n")
    assert new.items("tags") == ["api", "retry"]
    assert save_page(memory, URL.replace("keys", "KEYS")).id != first.id


def test_a_predecessors_copy_counts_as_the_earlier_one(machine, memory, server):
    shutil.copytree(DATA / "predecessor-store/memory/raw/web", machine.store / "raw/web")
    (file,) = machine.store.glob("raw/web/*/*idempotency*")
    before = file.read_text()
    server.replies = [article(before.partition("Markdown Content:\n")[2]), article("New advice.")]
    assert save_page(memory, URL).file == file and file.read_text() == before
    saved = save_page(memory, URL)
    assert saved.file == file and len(memory.episodes.revisions(saved.id)) == 2


def test_a_page_is_staged_while_the_store_is_away(machine, memory):
    machine.unplug()
    saved = save_page(memory, URL, date="2026-04-01")
    assert saved.staged and save_page(memory, URL) == saved
    machine.plug_in()
    machine.flush()
    assert list(machine.episodes("web")) == [saved.path] and saved.path.startswith("raw/web/2026-04-01/")


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (article("Not Found", warning="Target URL returned error 404: Not Found"), "answered 404", 1),
        ((200, {}, b"Title: \n\nWarning: Target URL returned error 403\n\nMarkdown Content:\nNo"), "answered 403", 1),
        (article("Are you human?", warning="This page maybe requiring CAPTCHA"), "CAPTCHA", 1),
        (article(" \n"), "empty", 1),
        ((200, {}, b"<html>Sign in to the Wi-Fi</html>"), "holds no page", 1),
        (error(402), "402 .the reason.; top up", 1),
        (error(451), "451", 1),
        (error(503), "503", 3),
        (error(429, **{"Retry-After": "3600"}), "in 3600 seconds", 1),
    ],
)
def test_a_failure_is_never_archived(machine, memory, server, reply, cause, requests):
    server.replies = [reply]
    with pytest.raises(FetchFailed, match=cause):
        save_page(memory, URL)
    assert (len(server.requests), machine.episodes()) == (requests, {})


def test_retry_after_is_honoured_and_a_page_may_quote_a_warning(memory, server):
    server.replies = [error(429, **{"Retry-After": "7"}), article("Warning: Target URL returned error 404")]
    assert "error 404" in save_page(memory, URL).file.read_text()
    assert server.waits == [7]


def test_a_route_in_the_fragment_reaches_jina(memory, server):
    save_page(memory, "https://example.com/#/guide")
    assert json.loads(server.requests[0].body) == {"url": "https://example.com/#/guide"}


def test_private_addresses_and_credentials_never_reach_jina(memory, server):
    for url in (server.url, "https://wiki.example.com/", "https://kim:pw@example.com/", f"{URL}?token=abc"):
        with pytest.raises(BadInput, match="use --direct"):
            save_page(memory, url)
    assert server.requests == []


def test_direct_signs_in_and_follows_redirects_but_keeps_no_credential(machine, server):
    server.replies = [(302, {"Location": "/there"}, b""), (200, {}, HTML.format("", PROSE).encode())]
    url = server.url.replace("//", "//kim:hunter2@") + "/here?token=hunter3"
    done = machine.run("web", url, "--direct", env={"JINA_API_KEY": "jina_k"})
    ((meta, body),) = machine.episodes("web").values()
    assert (meta["source_url"], meta["title"], body) == (f"{server.url}/here", "棚卸し", PROSE + "\n")
    assert [(r.path, r.headers["authorization"][:5]) for r in server.requests] == [
        ("/here?token=hunter3", "Basic"),
        ("/there", "Basic"),
    ]
    assert "hunter" not in done.stdout and done.stderr == ""
    assert not [f for f in machine.home.parent.rglob("*") if f.is_file() and b"hunter" in f.read_bytes()]


@pytest.mark.parametrize(
    ("media", "head", "codec"),
    [
        ("text/html; charset=Shift_JIS", "", "cp932"),
        ("text/html", "", "cp932"),
        ("text/html", '<meta charset="shift_jis">', "cp932"),
        ("text/html", '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">', "gb18030"),
        ("text/html; charset=iso-8859-1", "", "utf-8-sig"),
    ],
)
def test_direct_reads_a_page_in_the_charset_that_a_browser_would(memory, server, media, head, codec):
    server.replies = [(200, {"Content-Type": media}, HTML.format(head, PROSE).encode(codec))]
    assert memory.episodes.get(save_page(memory, server.url, direct=True).id).body == PROSE + "\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {}, HTML.format("", PROSE).encode()), "answered 404"),
        ((200, {}, b"<html><body></body></html>"), "empty"),
        ((200, {}, b""), "empty"),
        ((200, {"Content-Type": "application/pdf"}, b"%PDF"), "application/pdf"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(11 * 2**20))), "more than 10 MiB"),
        ((302, {"Location": "/"}, b""), "redirected"),
    ],
)
def test_direct_archives_no_failure(machine, memory, server, reply, cause):
    server.replies = [reply]
    with pytest.raises(FetchFailed, match=cause):
        save_page(memory, server.url, direct=True)
    assert not machine.episodes()


@pytest.mark.parametrize("part", ["body", "headers"])
def test_an_answer_that_never_ends_is_given_up(memory, server, monkeypatch, part):
    monkeypatch.setattr(download, "SECONDS", 0.2)
    server.replies = [(200, {}, iter(lambda: threading.Event().wait(0.02) or b"x", None))]
    if part == "headers":
        monkeypatch.setattr(Handler, "end_headers", Handler.flush_headers)
    with pytest.raises(FetchFailed, match="did not finish"):
        save_page(memory, server.url, direct=True)
