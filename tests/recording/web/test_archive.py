"""One loopback server plays Jina Reader, or the site itself. Public URLs are only ever text that is sent to it."""

import gzip
import io
import json
import shutil
import threading
import zipfile
import zlib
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
    monkeypatch.setattr(download, "resolve", lambda host: {"wiki.example.com": ["10.0.0.8"]}.get(host, []))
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
    assert [(r.path, r.headers["authorization"]) for r in server.requests] == [("/", "Bearer jina_k")]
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


@pytest.mark.parametrize("end", ["#/guide", "wiki/C%23", "?q=a%26b%2Bc", "a%2Fb"])
def test_an_address_reaches_jina_as_it_is_spelled(memory, server, end):
    save_page(memory, f"https://example.com/{end}")
    assert server.requests[0].path == "/"
    assert json.loads(server.requests[0].body) == {"url": f"https://example.com/{end}"}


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
        ((200, {"Content-Type": "application/pdf"}, b"%PDF-1.4 cut"), "damaged"),
        ((200, {"Content-Type": "image/png"}, b"PNG"), "image/png"),
        ((200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"x"))), "more than once"),
        ((200, {"Content-Type": "application/pdf"}, b"%PDF-" + bytes(11 * 2**20)), "more than 10 MiB"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(11 * 2**20))), "more than 10 MiB"),
        ((302, {"Location": "/"}, b""), "redirected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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


PEARS, SIGN_IN, ROTA = ((DATA / "web" / name).read_bytes() for name in ("article.html", "later.html", "rota.pdf"))


def html(data):
    return 200, {"Content-Type": "text/html; charset=utf-8"}, data.encode() if isinstance(data, str) else data


def refresh(url, delay=0):
    return f'<meta http-equiv="Refresh" content="{delay}; URL={url}">'


def saved_text(memory, url):
    return memory.episodes.get(save_page(memory, url, direct=True).id).body


def test_a_sign_in_page_does_not_replace_the_article(memory, server):
    server.replies = [html(PEARS), html(SIGN_IN)]
    saved = save_page(memory, server.url, direct=True)
    before = saved.file.read_bytes()
    with pytest.raises(FetchFailed, match=r"a sign-in page.*in a browser") as refusal:
        save_page(memory, server.url, direct=True)
    assert refusal.value.code == 4
    assert saved.file.read_bytes() == before


STAND_INS = [
    ("sign-in", "Sign in to Larkhub · Larkhub", "Username or email address|Password|New to Larkhub? Create an account"),
    ("sign-in", "Larkhub", "You must be logged in to view this page."),
    (
        "sign-in",
        "ログイン | 青空商店",
        "この記事を読むにはログインが必要です。|メールアドレス|会員でない方は、無料で登録できます。",
    ),
    ("sign-in", "登录-云雀网", "请先登录后查看全文。|手机号|未注册的手机号验证后将自动创建账号。"),
    ("CAPTCHA", "Just a moment...", "example.com|Verifying you are human. This may take a few seconds.|Ray ID: 8f2a"),
    ("CAPTCHA", "Shop", "Enter the characters you see below|Type the characters you see in this image:"),
    (
        "CAPTCHA",
        "しばらくお待ちください...",
        "あなたが人間であることを確認しています。これには数秒かかる場合があります。",
    ),
    ("CAPTCHA", "安全验证 - 云雀网", "系统监测到您的网络环境存在异常，请点击下方按钮进行验证。"),
    ("JavaScript", "Larkhub", "You need to enable JavaScript to run this app."),
    (
        "JavaScript",
        "Larkhub",
        "We're sorry but lark doesn't work without JavaScript enabled. Please enable it to continue.",
    ),
    ("JavaScript", "Larkhub", "Loading…"),
    ("JavaScript", "青空商店", "このサイトを利用するには、JavaScriptを有効にしてください。"),
    ("JavaScript", "云雀网", "加载中，请稍候..."),
]
ARTICLES = [
    ("Notice", "Closed on Monday."),
    ("Sign in", "The app now signs you in with a passkey. Passwords stop working in May, so add one before then."),
    ("Why CAPTCHAs fail", 'A box that says "verify you are human" stops few bots. Rate limits work better.'),
    ("CAPTCHA", "A CAPTCHA is a test that tells people from programs. Most ask you to pick out pictures."),
    ("Blank pages", "If you see “You need to enable JavaScript to run this app”, the bundle failed to load."),
    ("Frost", "Cover the seedlings tonight, since it will freeze before dawn.|Please log in to comment."),
    ("ログイン画面の設計", "「ログインしてください」とだけ出す画面は不親切だ。理由も添えよう。"),
    ("验证码", "验证码用来区分人和程序。滑块验证对视障用户很不友好，应当提供语音方式。"),
]


def by_route(server, direct, title, lines, **more):
    """Serves a page as the site or Reader would, and returns its URL."""
    page = f"<html><title>{title}</title><body><main><p>{lines.replace('|', '</p><p>')}</p></main></body></html>"
    server.replies = [html(page) if direct else article(lines.replace("|", "\n\n"), title=title, **more)]
    return server.url if direct else URL


@pytest.mark.parametrize("direct", [False, True])
def test_a_stand_in_is_refused_by_either_route(machine, memory, server, direct):
    for kind, title, lines in STAND_INS:
        with pytest.raises(FetchFailed, match=kind):
            save_page(memory, by_route(server, direct, title, lines), direct=direct)
    assert not machine.episodes()


@pytest.mark.parametrize("direct", [False, True])
def test_a_short_article_is_saved_whatever_it_is_about(memory, server, direct):
    for title, lines in ARTICLES:
        warning = "This page maybe requiring CAPTCHA" if "CAPTCHA" in title else ""
        url = by_route(server, direct, title, lines, warning=warning)
        assert lines[:12] in save_page(memory, url, direct=direct).file.read_text()


def test_markup_tells_a_stand_in_in_any_language_but_spares_an_article(memory, server):
    for kind, markup in [
        ("sign-in", '<form><input type="password"></form>'),
        ("CAPTCHA", '<div class="g-recaptcha"></div>'),
        ("JavaScript", '<div id="root"></div><script src="app.js"></script>'),
    ]:
        server.replies = [html(f"<html><body><p>Bitte weiter</p>{markup}</body></html>")]
        with pytest.raises(FetchFailed, match=kind):
            saved_text(memory, server.url)
        server.replies = [html(PEARS.replace(b"</body>", markup.encode() + b"</body>"))]
        assert "water shoots" in saved_text(memory, server.url)


def test_tracking_parameters_make_no_second_episode(machine, memory, server):
    server.replies = [html(PEARS)]
    first = save_page(memory, server.url + "/a", direct=True)
    assert save_page(memory, server.url + "/a?utm_source=letter", direct=True) == first
    assert len(machine.episodes("web")) == 1


def test_a_copy_stored_with_tracking_parameters_is_the_earlier_one(machine, memory, server):
    file = machine.store / "raw/web/2026-04-01/090000_page.md"
    file.parent.mkdir(parents=True)
    file.write_text(f'---\nkind: web\ntitle: "Keys"\nsource_url: "{URL}?utm_source=letter&p=2"\n---\nOld advice.\n')
    assert save_page(memory, URL + "?p=2&fbclid=x").file == file


@pytest.mark.parametrize("page", [refresh("new") + "<p>Moved.</p>", f"<noscript>{refresh('/old/new')}</noscript>"])
def test_a_meta_refresh_is_followed_from_where_a_redirect_led(memory, server, page):
    server.replies = [(302, {"Location": "/old/page"}, b""), html(page), html(PEARS)]
    assert "water shoots" in saved_text(memory, server.url.replace("//", "//kim:pw@"))
    assert server.requests[-1].path == "/old/new"
    assert server.requests[-1].headers["authorization"].startswith("Basic")


@pytest.mark.parametrize("head", [refresh("/"), refresh("/out", 900), f"<noscript>{refresh('/nojs')}</noscript>"])
def test_a_refresh_that_is_no_move_is_ignored(memory, server, head):
    server.replies = [html(HTML.format(head, PROSE))]
    assert saved_text(memory, server.url + "/") == PROSE + "\n"
    assert len(server.requests) == 1


def test_refreshes_and_redirects_share_one_limit(memory, server):
    server.replies = [html(refresh("/a")), (302, {"Location": "/b"}, b"")] * 9
    with pytest.raises(FetchFailed, match="more than 10 times"):
        saved_text(memory, server.url)
    assert len(server.requests) == 11


def test_a_refresh_takes_no_credential_to_another_host(memory, server):
    server.replies = [html(refresh(server.url.replace("127.0.0.1", "localhost"))), html(PEARS)]
    saved_text(memory, server.url.replace("//", "//kim:pw@"))
    assert "authorization" not in server.requests[1].headers


def test_a_public_page_cannot_lead_to_a_private_one(memory, server, monkeypatch):
    monkeypatch.setattr(download, "is_private_host", lambda host: host == "localhost")  # one server, by two names
    inside = server.url.replace("127.0.0.1", "localhost")
    for reply in (html(refresh(inside)), (302, {"Location": inside}, b"")):
        server.replies = [reply]
        with pytest.raises(FetchFailed, match="private address localhost"):
            saved_text(memory, server.url)
    assert len(server.requests) == 2


@pytest.mark.parametrize("page", ["<p>{}</p>", "<!doctype html><title>棚卸し</title><p>{}", "{}", "<div>{}</div>"])
def test_direct_reads_a_page_with_no_html_tag(memory, server, page):
    server.replies = [html(page.format(PROSE))]
    assert saved_text(memory, server.url) == PROSE + "\n"


def test_a_private_pdf_is_saved_by_the_route_that_is_advised(memory, server):
    server.replies = [(200, {"Content-Type": "application/octet-stream"}, ROTA)]
    with pytest.raises(BadInput, match="use --direct"):
        save_page(memory, server.url)
    assert saved_text(memory, server.url) == "The boiler rota starts in May.\n"


def test_a_bomb_named_as_a_pdf_is_refused(machine, memory, server):
    zeros, archive = bytes(20 * 2**20), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("a", zeros)
    packed = zlib.compress(zeros)
    stream = b"<</Length %d/Filter/FlateDecode>>stream\n%s\n" % (len(packed), packed)
    inflating = ROTA[: ROTA.index(b"<</Length")] + stream + ROTA[ROTA.index(b"endstream") :]
    for data, cause in [(archive.getvalue(), "another kind of file"), (inflating, "unpacks to more than 16 MiB")]:
        server.replies = [(200, {"Content-Type": "application/zip"}, data)]
        with pytest.raises(FetchFailed, match=cause):
            saved_text(memory, server.url + "/rota.pdf")
    assert not machine.episodes()
