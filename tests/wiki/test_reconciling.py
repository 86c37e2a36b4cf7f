import random
import re

import pytest

from lib.dates import clock
from lib.formats import facts
from tests.support import wiki
from tests.support.control import command, forget
from tests.support.lessons import DAY, FIRST_DAY, teach
from tests.support.machine import Machine
from tests.support.notes import hits
from tests.support.traces import holders
from wiki import knowledge
from wiki.knowledge.links import Reconciliation

REDIS, NO_CACHE = "Cache product prices in Redis.", "Stop caching product prices in Redis."
REWORDED, MEMCACHED = "Redis holds the price cache.", "Cache product prices in Memcached after all."
REFUND, REFUNDED, JAPANESE = "Refund the 14 customers.", "Refunded all 14 customers.", "返金は完了した。"
RELATIONS = {
    (NO_CACHE, REDIS): "replaces",
    (NO_CACHE, REWORDED): "replaces",
    (REWORDED, REDIS): "same",
    (MEMCACHED, NO_CACHE): "replaces",
    (REFUNDED, REFUND): "resolves",
    (JAPANESE, REFUND): "resolves",
}
FIRST = {"decisions": [{"what": REDIS}], "open_threads": [REFUND]}


def answer(call):
    """Links the lines that RELATIONS lists, and reads minutes as their labelled lines."""
    if not call.wants("links"):
        return {key: re.findall(f"{key}: (.+)", call.text) for key in ("decisions", "points") if call.wants(key)}
    lines = re.findall(r"(?m)^(\*?)(\d+) \w+: (.+?)(?: \(\w+\))?$", call.text)
    links = [
        {"new": int(new), "relation": RELATIONS[text, old_text], "old": int(old)}
        for star, new, text in lines
        for _, old, old_text in lines
        if star and (text, old_text) in RELATIONS
    ]
    return {"links": links}


@pytest.fixture(autouse=True)
def linking_model(machine, model):
    machine.use_model(model)
    model.answer = answer


def session(machine, name, day, said, **options):
    return teach(machine, name, day, said, isolated=True, **options)


def meeting(machine, day, body, **meta):
    with machine.memory() as memory:
        when = clock.local(FIRST_DAY + day * DAY, memory.zone)
    wiki.save(machine, day, body=body, created_at=when, **meta)
    return wiki.record(day)[1]["id"]


def decided(text):
    return {"decisions": [{"what": text}]}


def items(machine, project="shop"):
    with machine.memory() as memory:
        return knowledge.items(memory, project)


def statuses(machine, project="shop"):
    machine.flush()
    return {item.text: item.status for item in items(machine, project)}


def calls(model):
    return [call.text for call in model.calls if call.wants("links")]


def test_several_sessions_take_one_call_and_are_never_paid_for_again(machine, model):
    first = session(machine, "a", 0, FIRST)
    second = session(machine, "b", 1, decided(REWORDED) | {"done": [REFUNDED]})
    session(machine, "c", 2, decided(NO_CACHE))
    assert statuses(machine) == {REDIS: "retired", REFUND: "resolved", NO_CACHE: "active"}
    assert items(machine)[0].sources == [first, second]
    with machine.memory() as memory:
        knowledge.statements.STATEMENTS.reset(memory)
        [fact] = facts.about(memory.db, Reconciliation, second).values()
    machine.flush()
    assert len(calls(model)) == 1
    assert set(fact.inputs) == {first, second}
    assert "Redis" not in (machine.store / fact.path).read_text()


@pytest.mark.parametrize("meta", [{"project": "shop"}, {"title": "Shop weekly"}, {}])
def test_a_meeting_overturns_a_decision_and_closes_a_thread_until_it_is_forgotten(machine, meta):
    session(machine, "a", 0, FIRST)
    machine.flush()
    held = meeting(machine, 1, f"decisions: {NO_CACHE}\npoints: {REFUNDED}", **meta)
    assert statuses(machine) == {REDIS: "retired", REFUND: "resolved", NO_CACHE: "active"}
    pages = wiki.pages(machine)
    [project_page] = [text for path, text in pages.items() if re.fullmatch(r"(wiki/)?projects/shop.md", path)]
    assert NO_CACHE in project_page
    assert REFUND not in project_page
    assert f"closed by meeting {held}" in machine.run("knowledge", "shop", "--all").stdout
    forget(machine, held)
    assert statuses(machine) == {REDIS: "active", REFUND: "active"}
    assert holders("Stop caching", machine) == []


def test_a_meeting_in_another_language_settles_the_project_that_it_names_and_no_other(machine, model):
    session(machine, "a", 0, FIRST)
    session(machine, "b", 0, FIRST, project="blog")
    meeting(machine, 1, f"shopの定例\npoints: {JAPANESE}")
    assert statuses(machine)[REFUND] == "resolved"
    assert statuses(machine, "blog")[REFUND] == "active"
    assert len(calls(model)) == 1


def test_a_meeting_without_a_project_overturns_an_earlier_one(machine):
    session(machine, "a", 0, decided(REDIS))
    meeting(machine, 1, f"decisions: {NO_CACHE}")
    meeting(machine, 2, f"decisions: {MEMCACHED}")
    assert statuses(machine) == {REDIS: "retired", NO_CACHE: "retired", MEMCACHED: "active"}


def test_private_minutes_settle_nothing_and_reach_no_model(machine, model):
    session(machine, "a", 0, FIRST)
    meeting(machine, 1, f"decisions: {NO_CACHE}", project="shop")
    machine.flush()
    settings = machine.store / "store.toml"
    settings.write_text('private_kinds = ["minutes"]\n' + re.sub("private_kinds.*", "", settings.read_text()))
    machine.flush()
    session(machine, "b", 2, decided(MEMCACHED))
    assert statuses(machine) == {REDIS: "active", REFUND: "active", MEMCACHED: "active"}
    assert NO_CACHE not in calls(model)[-1]


def test_what_4_0_0_summarized_is_compared_only_with_what_came_since(machine, model):
    teach(machine, "a", 1, decided(NO_CACHE))
    teach(machine, "b", 2, {"done": [REFUNDED]})
    machine.flush()
    assert calls(model) == []
    session(machine, "older", 0, FIRST)
    assert statuses(machine) == {REDIS: "retired", REFUND: "resolved", NO_CACHE: "active"}


def test_minutes_that_4_0_0_read_are_not_paid_for_again(machine, model):
    meeting(machine, 1, f"decisions: {NO_CACHE}", project="shop")
    machine.flush()
    [file] = machine.store.glob("facts/account/*/*.json")
    file.write_text(file.read_text().replace('"version": 1,', ""))
    machine.flush()
    session(machine, "unrelated", 0, FIRST, project="blog")
    teach(machine, "a", 0, FIRST)
    assert statuses(machine)[NO_CACHE] == "active"
    assert calls(model) == []


def test_search_stops_finding_an_item_once_a_meeting_replaces_it(machine):
    def found():
        machine.flush()
        return machine.run("search", "Redis", "--scope", "knowledge").stdout

    session(machine, "a", 0, decided(REDIS))
    assert REDIS in found()
    meeting(machine, 1, f"decisions: {NO_CACHE}")
    after = found()
    assert NO_CACHE in after
    assert REDIS not in after


def test_two_machines_never_pay_for_the_same_pair(machine, model, tmp_path):
    other = Machine(tmp_path / "other", machine.store)
    other.use_model(model)
    session(machine, "b", 1, decided(NO_CACHE))
    session(machine, "c", 2, decided(MEMCACHED) | {"done": [REFUNDED]})
    machine.flush()
    other.flush()
    assert len(calls(model)) == 1
    session(other, "a", 0, {"open_threads": [REFUND]})
    other.flush()
    machine.flush()
    other.flush()
    assert statuses(machine) == statuses(other) == {REFUND: "resolved", NO_CACHE: "retired", MEMCACHED: "active"}
    assert len(calls(model)) == 2
    other.shut_down()


def test_impossible_links_are_dropped(machine, model):
    session(machine, "a", 0, decided(REDIS))
    session(machine, "b", 1, decided(NO_CACHE))
    wrong = [(1, "replaces", 2), (2, "resolves", 1), (2, "replaces", 2), (2, "replaces", 0), (9, "same", 1)]
    model.answer = {"links": [dict(zip(("new", "relation", "old"), link, strict=True)) for link in wrong]}
    assert statuses(machine) == {REDIS: "active", NO_CACHE: "active"}
    assert len(calls(model)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_summarizing_ends_in_the_same_knowledge(machine, seed):
    chance = random.Random(seed)
    story = [FIRST, decided(REWORDED), {"done": [REFUNDED]}, decided(NO_CACHE), decided(MEMCACHED)]
    story.insert(chance.randrange(1, 6), chance.choice(story))
    days = list(enumerate(story))
    for day, said in days:
        session(machine, f"ordered-{day}", day, said, project="ordered")
    for day, said in chance.sample(days, len(days)):
        session(machine, f"shuffled-{day}", day, said, project="shuffled")
        if chance.random() < 0.7:
            machine.flush()
    machine.flush()
    ordered, shuffled = (
        [(i.text, i.status, i.successor, i.updated, i.closed_at, len(i.sources)) for i in items(machine, project)]
        for project in ("ordered", "shuffled")
    )
    assert shuffled == ordered
    assert {status for _, status, *_ in ordered} != {"active"}


@pytest.mark.parametrize(("closer", "project"), [("session", ""), ("meeting", ""), ("user", "shop")])
def test_an_action_item_shows_until_it_is_closed(machine, model, closer, project):
    def with_action(call):
        if call.wants("links") or "Dana will refund" not in call.text:
            return answer(call)
        action = {"what": REFUND, "owner": "Dana", "due": "2026-07-01"}
        return {"people": [{"name": "Dana Whitlock"}], "actions": [action], "project": project}

    def shown():
        machine.flush()
        [page] = machine.store.glob("wiki/people/*hitlock*.md")
        return [f"{REFUND} (Dana, 2026-07-01)" in text for text in (page.read_text(), command("standup"))]

    model.answer = with_action
    session(machine, "a", 0, {})
    meeting(machine, 1, "Dana will refund them.")
    session(machine, "b", 2, {})
    assert shown() == [True, True]
    if closer == "session":
        session(machine, "c", 3, {"done": [JAPANESE]})
    elif closer == "meeting":
        meeting(machine, 3, f"points: {JAPANESE}")
    else:
        command("knowledge", "--resolve", items(machine)[0].id)
    assert shown() == [False, False]


@pytest.mark.parametrize("kind", ["minutes", "knowledge-note"])
def test_an_indexed_item_is_hidden_from_agents_once_its_kind_is_private(machine, model, kind):
    session(machine, "a", 0, FIRST)
    if kind == "minutes":
        meeting(machine, 1, "decisions: Move to Zanzibar.", project="shop")
    else:
        machine.run("knowledge", "shop", "--add", "Move to Zanzibar.")
    machine.flush()
    assert hits(machine, "Zanzibar", scope=["knowledge"], agent=True)
    with machine.memory() as memory:
        memory.change_setting(["private_kinds"], [kind])
    assert hits(machine, "Zanzibar", scope=["knowledge"], agent=True) == []


def test_an_item_is_indexed_again_once_its_kind_is_no_longer_private(machine):
    machine.run("config", "set", "private_kinds", "session")
    session(machine, "a", 0, decided("Move to Zanzibar."))
    machine.flush()
    assert hits(machine, "Zanzibar", scope=["knowledge"]) == []
    machine.run("config", "set", "private_kinds", "")
    machine.flush()
    assert hits(machine, "Zanzibar", scope=["knowledge"], agent=True)
