import html
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

from lib.privacy import pauses
from lib.privacy.gate import Gate
from recording.entries import payloads
from serve.console import app
from serve.console.access import Access
from tests.support.activity import WEEK, browse, invoicing, release, work
from tests.support.console import confirm, hidden_fields, sign_in, submit
from tests.support.control import record, save
from tests.support.machine import DATA
from tests.support.notes import put, put_page
from tests.support.sessions import Session
from tests.support.timeline import set_store

TOKEN = "an-invented-token"


def open_console(machine, *, by_agent=False):
    """In this process, for the tests that change things."""
    client = TestClient(app.build(machine.places, Access(TOKEN), by_agent=by_agent), "http://localhost")
    return sign_in(client, TOKEN)


@pytest.fixture
def console(machine):
    return open_console(machine)


def crawl(client, start, skip="$^"):
    """Every page that links lead to, by address. A broken link fails."""
    found, waiting = {}, list(start)
    while waiting:
        if (address := waiting.pop()) not in found:
            answer = client.get(address)
            assert answer.status_code == 200, (address, answer.text)
            found[address] = answer.text
            links = re.findall(r'<a (?![^>]*aria-hidden)[^>]*href="(/[^"#]*)', answer.text)
            assert all(link.startswith(client.base_url.path) for link in links), address
            routes = [html.unescape(link.replace(client.base_url.path, "/", 1)) for link in links]
            waiting += [route for route in routes if not re.search(skip, route)]
    return found


def test_every_link_leads_somewhere(site, visitor):
    pages = crawl(visitor, site.pages.values(), skip=r"^/timeline.*(type=|project=|mode=)|^/sources")
    for kind in ("/raw/session/", "/wiki/knowledge/", "/knowledge/", "/suggestions/", "%2F1h", "-W"):
        assert any(kind in address for address in pages), kind
    assert not any("episodic:seal" in text for text in pages.values())
    assert any("This is an earlier revision" in text for text in pages.values())


def test_the_links_of_a_predecessors_wiki_work(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    pages = crawl(open_console(machine), ["/wiki"], skip="^/(?!wiki|raw|episodes)")
    assert any("森川千夏</span></h1>" in text for text in pages.values())
    assert any(address.endswith("/transcript") for address in pages)


def test_a_transcript_shows_tools_only_when_asked(site, visitor):
    with_tools = site.pages["transcript"]
    plain = visitor.get(with_tools.partition("?")[0]).text
    assert "注文ごとに同じキー" in plain and "<strong>timeout</strong>" in plain and "checkout.py" not in plain
    assert "Bash rg -n" in (text := visitor.get(with_tools).text) and "checkout.py:88" in text


def test_search_marks_its_words_and_obeys_its_filters(visitor):
    assert "<mark>差分同期</mark>" in visitor.get("/search?q=差分同期&scope=minutes&person=森川千夏").text
    assert "Nothing was found" in visitor.get("/search?q=差分同期&until=2001-01-01").text


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("/timeline?period=soon", "is not a date"),
        ("/timeline?level=year", "is not a level"),
        ("/timeline?project=nope", "No project is known"),
        ("/timeline?period=today&page=-1", "whole number"),
        ("/search?q=a&since=2026-05-01&until=2026-01-01", "swap them"),
    ],
)
def test_a_wrong_address_gets_its_cause(visitor, address, cause):
    answer = visitor.get(address)
    assert answer.status_code == 400 and cause in answer.text


@pytest.mark.parametrize("period", ["1900", "8999-12-31", "..2026-01-01", "2026-01-01..", "2026-03-08T02:00/10min"])
def test_any_period_has_a_page(visitor, period):
    for mode in ("", "summary"):
        assert visitor.get("/timeline", params={"period": period, "mode": mode}).status_code == 200


def test_private_kinds_are_for_the_user_alone(machine):
    set_store(machine, private_kinds=["diary"])
    file = put(machine, "Biopsy", "The biopsy was clear.", "diary")
    put_page(machine, "diary/202601.md", "January", "Awaiting the biopsy.")
    machine.flush()
    path = file.relative_to(machine.store)
    addresses = ["/", "/timeline?period=2026-03-02", "/search?q=clear", f"/{path}", "/wiki/diary/202601.md"]
    user, agent = open_console(machine), open_console(machine, by_agent=True)
    for address in addresses:
        assert "biopsy" in user.get(address).text.lower()
        assert "biopsy" not in agent.get(address).text.lower()
        assert "biopsy" not in user.get(address, headers={"Authorization": f"Bearer {TOKEN}"}).text.lower()


def test_pages_are_read_with_the_store_away_or_the_catalog_damaged(machine):
    path = put(machine, "Kickoff", "\n\n".join(f"Point {n}. " + "x " * 500 for n in range(120))).relative_to(
        machine.store
    )
    console = open_console(machine)
    machine.unplug()
    first, second = (console.get(f"/{path}?page={number}").text for number in (1, 2))
    assert len(re.findall(r"Point \d+", first + second)) == 120 and "Point 119" not in first
    machine.plug_in()
    machine.catalog.write_bytes(b"garbage" * 1000)
    assert "Kickoff" in console.get("/").text


def test_a_type_is_made_and_appended_to_and_a_refused_entry_comes_back(machine, console):
    submit(console, "/types", name="店/決定", schema='{"required": ["text"]}', summary_levels=["day", "week"])
    refused = submit(console, "/types/店/決定", payload='{"text": "<b>unfinished')
    assert refused.status_code == 400 and "not valid JSON" in refused.text and "&lt;b&gt;unfinished" in refused.text
    assert "does not fit" in submit(console, "/types/店/決定", payload='{"n": 1}').text
    assert "Saved." in submit(console, "/types/店/決定", payload="[済] 値上げ\r\n来月から", tags="a=1、b=2").text
    with machine.memory() as memory:
        [entry] = memory.episodes.find(labels={"type": "店/決定"})
    assert (payloads.value_of(entry), entry.items("tags")) == ({"text": "[済] 値上げ\n来月から"}, ["a=1", "b=2"])
    assert submit(console, "/types/worklog", payload="x" * 5_000_000).status_code == 413


def test_a_summary_is_asked_for_and_followed(machine, console, model):
    submit(console, "/types/worklog", payload="Shipped", at="2026-03-02 10:00")
    assert "needs a model" in submit(console, "/summaries", period="2026-03").text
    machine.use_model(model)
    model.answer = {"overview": "It <shipped>."}
    job = submit(console, "/summaries", period="2026-03")
    assert "queued" in job.text and job.headers["refresh"]
    machine.flush()
    for address in (str(job.url), "/summaries", "/timeline?period=2026-03&mode=summary"):
        assert "It &lt;shipped&gt;." in console.get(address).text


def test_pausing_and_resuming(machine, console):
    assert "paused until 20" in submit(console, "/pause", **{"for": "30m"}).text
    assert "until you resume" in submit(console, "/pause").text
    assert "Recording is paused" in console.get("/types").text
    submit(console, "/resume")
    assert pauses.current(machine.places) is None


def test_only_the_list_that_was_seen_is_forgotten(machine, console):
    first, kept = put(machine, "First", "One."), put(machine, "Kept", "Two.", date="2026-04-01")
    assert "Nothing was chosen" in submit(console, "/forget", person=" ").text
    question = submit(console, "/forget", since="2026-03-01", until="2026-03-31")
    assert "Forget 1 episode?" in question.text and first.exists()
    late = put(machine, "Late", "Three.", date="2026-03-31")
    again = confirm(console, question)
    assert "The list has changed" in again.text and first.exists() and late.exists()
    assert "Forgot 2 episodes" in confirm(console, again).text
    assert (first.exists(), late.exists(), kept.exists()) == (False, False, True)
    assert "First" not in console.get("/").text


def test_a_form_that_is_sent_twice_at_once_acts_once(machine, console):
    def send_twice(address, fields):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda _: console.post(address, data=fields).text, range(2)))

    for saved in (1, 2):  # the same words from a new page are a new entry
        answers = send_twice("/types/worklog", hidden_fields(console.get("/types/worklog")) | {"payload": "Shipped"})
        assert ["Saved." in answer for answer in answers] == [True, True]
        assert len(machine.episodes("entry")) == saved
    question = submit(console, "/forget", last="10m")
    answers = send_twice(question.url, hidden_fields(question))
    assert ["Forgot 2 episodes" in answer for answer in answers] == [True, True]


@pytest.mark.parametrize("selector", [{"last": "2h"}, {"since": "2020-01-01"}, {"project": "shop"}])
def test_work_after_the_list_outlasts_the_confirmation_and_a_reload(machine, console, selector):
    record(session := Session(machine).turn("Before the list"))
    question = submit(console, "/forget", **selector)
    session.turn("After the list", at=time.time())
    time.sleep(max(0, session.now - time.time()))  # a turn's records are a second apart
    record(session)
    save(machine, "A later note", project="shop")
    done = confirm(console, question)
    assert "1 went in part" in done.text
    assert "Forgot 1 episode" in console.get(done.url).text
    assert "Forgot 1 episode" in confirm(console, question).text
    machine.flush()
    assert sorted(meta["title"] for meta, _ in machine.episodes().values()) == ["A later note", "After the list"]


def test_a_named_session_that_has_gone_on_is_listed_again(machine, console):
    record(session := Session(machine).turn("Before the list"))
    question = submit(console, "/forget", episode=session.id)
    record(session.turn("After the list"))
    assert "The list has changed" in confirm(console, question).text
    assert len(machine.episodes()) == 1


def test_an_activity_entry_is_deleted_and_its_app_excluded(machine, console):
    with machine.memory() as memory:
        browse(memory, WEEK, invoicing(1))
        [stretch] = memory.episodes.find()
    assert "Stop recording Numbers" in console.get(f"/episodes/{stretch.id}").text
    assert "Record again: Numbers" in submit(console, "/exclude", name="Numbers").text
    confirm(console, submit(console, "/forget", episode=stretch.id))
    assert console.get(f"/episodes/{stretch.id}").status_code == 404
    with machine.memory() as memory:
        assert memory.config.activity_exclude_apps == ("Numbers",)
        assert not Gate.load(memory).admits_episode(stretch.id)


def test_a_suggestion_is_drafted_and_dismissed(machine, console):
    for day in range(3):
        work(machine, WEEK + day * 86400, release(day)).hook("SessionEnd")
    machine.flush()
    [address] = re.findall(r"/suggestions/\w+", console.get("/timeline").text)
    assert "docker push registry.example" in console.get(address).text
    assert "/suggestions/" not in submit(console, address).text
