"""In real Chromium."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lib.privacy import pauses
from tests.benchmarks.harness import machine_in
from tests.support.console import chromium, serving
from tests.support.notes import put, put_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser):
    def make(server, **options):
        page = browser.new_page(base_url=str(server.visitor().base_url), **options)
        page.set_default_timeout(120_000)
        page.goto(server.link)
        return page

    yield make
    for context in browser.contexts:
        context.close()


@pytest.fixture(scope="module")
def scratch_site(tmp_path_factory):
    """An empty memory and its server, for the tests that write."""
    with machine_in(tmp_path_factory.mktemp("scratch")) as machine, serving(machine) as server:
        yield machine, server


@pytest.fixture
def neighbour():
    """Another site on loopback. It serves its `page`, and notes what it is asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.headers += str(self.headers)
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(server.page.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.page, server.url = [], "", f"http://127.0.0.1:{server.server_port}"
        server.headers = ""
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_archived_page_runs_no_script_and_loads_no_image(scratch_site, open_page, neighbour):
    machine, server = scratch_site
    markup = f"<img src='{neighbour.url}/image' onerror='window.ran=1'><script>window.ran=1</script>"
    body = f"Trap {markup}\n\n![figure]({neighbour.url}/figure) [press](javascript:window.ran=1)\n\n```\n{markup}\n```"
    details = {"source_url": "javascript:window.ran=1", "tags": [markup], "project": markup}
    path = put(machine, f'Trap "></title>{markup}', body, "web", **details).relative_to(machine.store)
    put_page(machine, "trap.md", f"Trap {markup}", body)
    machine.flush()
    page = open_page(server, bypass_csp=True)  # the escaping must hold without the policy's help
    for address in (f"/{path}", "/wiki/trap.md", "/", "/timeline?period=2026-03-02", "/search?q=trap"):
        page.goto(f".{address}")
        assert "<img src=" in page.inner_text("main")
        assert page.locator("script, img, [href^=javascript]").count() == 0
        assert page.evaluate("window.ran") is None
    assert neighbour.asked == []
    guarded = open_page(server)  # and the policy without the escaping's
    guarded.evaluate("markup => document.body.append(document.createRange().createContextualFragment(markup))", markup)
    guarded.wait_for_function("() => document.images[0].complete")
    assert guarded.evaluate("window.ran") is None and neighbour.asked == []
    page.set_content(markup)  # with neither, this test would notice
    assert page.evaluate("window.ran") == 1 and "/image" in neighbour.asked


def test_another_server_on_the_host_gets_neither_the_cookie_nor_its_path(site, open_page, neighbour):
    page = open_page(site.server)
    [cookie] = page.context.cookies()
    page.evaluate("address => { location = address }", neighbour.url)
    page.wait_for_url(f"{neighbour.url}/")
    assert "User-Agent" in neighbour.headers
    assert "cookie" not in neighbour.headers.lower()
    assert cookie["path"] not in neighbour.headers + page.evaluate("document.referrer")
    assert page.goto("./").status == 200


def test_a_form_on_another_port_changes_nothing(site, open_page, neighbour):
    page = open_page(site.server)
    neighbour.page = f"<form method=post action='{site.server.origin}/pause'><button>Go</button></form>"
    page.goto(neighbour.url)
    with page.expect_response("**/pause") as answer:
        page.click("button")
    assert answer.value.status == 403 and pauses.current(site.machine.places) is None


def test_every_page_fits_a_phone_has_labels_and_asks_no_other_host(site, open_page):
    page, troubles = open_page(site.server, viewport={"width": 375, "height": 700}), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith(site.server.origin) or troubles.append(request.url))
    unlabelled = "fields => fields.filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"
    for address in site.pages.values():
        assert page.goto(f".{address}").status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
        assert page.locator("h1").count() == 1
        assert page.eval_on_selector_all("input:not([type=hidden]), select, textarea", unlabelled) == []
    assert troubles == []


def test_it_follows_the_colour_scheme(site, open_page):
    page, brightness = open_page(site.server), "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] / 255"
    assert page.evaluate(brightness) > 0.9
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 0.15


def test_a_year_opens_down_to_one_entry_with_no_script(site, open_page):
    page = open_page(site.server, java_script_enabled=False)
    assert site.server.token not in page.url
    page.click("nav >> text=Timeline")
    page.locator(".buckets h2 a").first.click()
    page.wait_for_url("**/timeline?period=*")
    page.locator(".buckets h2 a").last.click()
    page.click(".tags >> text=13:00")
    page.click("text=差分同期の切り替え会議")
    assert "切り戻しの手順を書く" in page.inner_text("article[lang=ja]")


def test_an_entry_is_written_and_forgotten_by_keyboard(scratch_site, open_page):
    def press_on(text):
        while text not in page.evaluate(
            "document.activeElement.matches('a, button') && document.activeElement.innerText || ''"
        ):
            page.keyboard.press("Tab")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        page.keyboard.press("Enter")

    machine, server = scratch_site
    page = open_page(server)
    page.goto("types/worklog")
    press_on("Skip to the content")
    for _ in range(2):
        page.keyboard.press("Tab")
    page.keyboard.insert_text("在庫を数えた")
    for label in ("Append", "在庫を数えた", "Forget this", "Forget for good"):
        with page.expect_navigation():
            press_on(label)
    assert page.inner_text("h1") == "Forgot 1 episode"
    assert machine.episodes("entry") == {}


def test_double_clicks_and_a_reload_act_once(scratch_site, open_page):
    def click_twice(label):
        """The second click comes while the first is on its way."""
        page.get_by_role("button", name=label).evaluate("b => { b.click(); setTimeout(() => b.click(), 5) }")

    machine, server = scratch_site
    page = open_page(server)
    page.goto("types/worklog")
    page.fill("textarea", "Counted the stock")
    click_twice("Append")
    page.click("text=Open the entry")
    assert len(machine.episodes("entry")) == 1
    click_twice("Forget this")
    click_twice("Forget for good")
    page.wait_for_selector("h1 >> text=Forgot 1 episode")
    page.reload()
    assert page.inner_text("h1") == "Forgot 1 episode"


def test_a_hit_opens_at_its_message_by_keyboard_on_a_phone(site, open_page):
    from playwright.sync_api import expect

    page = open_page(site.server, viewport={"width": 375, "height": 400}, java_script_enabled=False)
    page.goto("search?q=注文ごとに同じキー")
    with page.expect_navigation():
        page.locator(".quote a", has_text="You").last.press("Enter")
    expect(page.locator(".found #found")).to_be_in_viewport()
    expect(page.locator("#found")).to_be_focused()
