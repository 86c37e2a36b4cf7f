import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.catalog import mirror
from lib.store import saving
from tests.support.lessons import lesson, remove, save_session
from wiki import knowledge
from wiki.knowledge import PLAYBOOK, Override, item_id

OLD, NEW = "The pool holds 10 connections.", "The pool holds 20 connections."


@pytest.fixture
def memory(machine):
    with machine.memory() as opened:
        yield opened


def learned(*texts, **rest):
    return {"knowledge": [lesson(text, **rest) for text in texts]}


def verdict(action, text, kind="fact"):
    return {"verdicts": [{"id": item_id(kind, text), "action": action}]}


def by_text(memory, project="shop", **options):
    return {item.text: item for item in knowledge.items(memory, project, **options)}


def statuses(memory, project="shop"):
    return {text: item.status for text, item in by_text(memory, project).items()}


def rule(memory, action, text):
    item = by_text(memory)[text]
    saving.save_edit(memory, Override(action, item.id, tuple(item.sources)))


def test_repeats_and_confirmations_merge_and_each_episode_is_one_witness(memory):
    save_session(memory, "a", 0, learned("Run `make test`."))
    first = save_session(memory, "a", 0, learned("Run `make test`."), learned("Run `make test`."))
    second = save_session(memory, "b", 3, learned("run  ｍａｋｅ test", kind="command"))
    third = save_session(memory, "c", 4, verdict("confirm", "Run make test"))
    [item] = knowledge.items(memory, "shop")
    assert (item.text, item.sources) == ("Run `make test`.", [first, second, third])


def test_spacing_around_japanese_does_not_make_a_new_item():
    assert item_id("fact", "デプロイは make deploy で行う。") == item_id("fact", "デプロイはmake deployで行う")


@pytest.mark.parametrize(
    "pair",
    [
        (OLD, NEW),
        ("Wait 1.5 s", "Wait 15 s"),
        ("Use ports 80 80", "Use ports 8080"),
        ("Retry on 500", "Do not retry on 500"),
        ("キャッシュを使う", "キャッシュを使わない"),
        ("Pass -r to it", "Pass -R to it"),
        ("Run cd ..", "Run cd ."),
        ("Needs x >= 3", "Needs x <= 3"),
    ],
)
def test_different_numbers_flags_and_negations_are_never_repeats(pair):
    assert item_id("fact", pair[0]) != item_id("fact", pair[1])


def test_a_contradiction_retires_the_older_item_and_links_to_its_successor(memory):
    save_session(memory, "a", 0, learned(OLD, "Redis is required."))
    later = save_session(
        memory, "b", 1, learned(NEW, replaces=item_id("fact", OLD)) | verdict("retire", "Redis is required.")
    )
    found = by_text(memory)
    assert statuses(memory) == {OLD: "retired", "Redis is required.": "retired", NEW: "active"}
    assert (found[OLD].successor, found["Redis is required."].closed_by) == (found[NEW].id, later)


def test_going_back_to_the_earlier_way_revives_it(memory):
    save_session(memory, "a", 0, learned(OLD))
    save_session(memory, "b", 1, learned(NEW, replaces=item_id("fact", OLD)))
    save_session(memory, "c", 2, learned(OLD, replaces=item_id("fact", NEW)))
    assert statuses(memory) == {OLD: "active", NEW: "retired"}


def test_an_old_session_summarized_late_cannot_overrule_a_newer_one(memory):
    save_session(memory, "recent", 9, learned(NEW) | {"open_threads": ["Tune it"]})
    save_session(
        memory, "past", 0, learned(OLD, replaces=item_id("fact", NEW)) | verdict("resolve", "Tune it", "thread")
    )
    assert statuses(memory) == {OLD: "retired", NEW: "active", "Tune it": "active"}


def test_threads_resolve_and_decisions_keep_their_reasons(memory):
    decided = {
        "decisions": [{"what": "Use Postgres", "reason": "It has unique keys"}],
        "open_threads": ["Add an index"],
    }
    save_session(
        memory, "a", 0, decided, learned("Use Postgres", kind="decision") | verdict("resolve", "Add an index", "thread")
    )
    found = by_text(memory)
    assert (found["Add an index"].status, found["Use Postgres"].reason) == ("resolved", "It has unique keys")


def test_global_lessons_form_a_playbook_that_any_project_can_judge(memory):
    save_session(memory, "a", 0, learned("Prefer pip", "Sign commits", scope="global"))
    replacing = learned("Prefer uv", scope="global", replaces=item_id("fact", "Prefer pip"))
    save_session(memory, "b", 1, replacing | verdict("confirm", "Sign commits"), project="blog")
    assert statuses(memory, PLAYBOOK) == {"Prefer pip": "retired", "Sign commits": "active", "Prefer uv": "active"}
    assert len(by_text(memory, PLAYBOOK)["Sign commits"].sources) == 2
    assert not by_text(memory)


def test_verdicts_and_rulings_stay_in_their_own_project(memory):
    save_session(memory, "a", 0, learned(OLD, NEW))
    save_session(memory, "b", 1, learned(OLD, NEW), verdict("retire", OLD), project="blog")
    rule(memory, "retire", NEW)
    assert statuses(memory) == {OLD: "active", NEW: "retired"}
    assert statuses(memory, "blog") == {OLD: "retired", NEW: "active"}


def test_the_users_word_outlasts_later_sessions_and_a_renaming(memory):
    save_session(memory, "a", 0, learned(OLD, "Wrong"))
    rule(memory, "pin", OLD)
    rule(memory, "retire", "Wrong")
    save_session(memory, "b", 1, learned("Wrong") | verdict("retire", OLD))
    mirror.rename_projects(memory.db, {"shop": "store"})
    assert statuses(memory, "store") == {OLD: "active", "Wrong": "retired"}
    assert knowledge.projects(memory) == ["store"]


def test_what_a_removed_session_said_or_judged_is_gone(machine, memory):
    save_session(memory, "a", 0, learned(OLD))
    term = {"glossary": [{"term": "Zebra", "definition": "A zebra"}]}
    save_session(memory, "b", 1, learned("A zebra crossing", replaces=item_id("fact", OLD)) | term)
    assert not by_text(memory, published=True)
    machine.flush()
    assert by_text(memory, published=True)[OLD].status == "retired"
    remove(machine, "b")
    assert (statuses(memory), knowledge.glossary(memory)) == ({OLD: "active"}, [])
    assert "zebra" not in str([tuple(row) for row in memory.db.execute("SELECT * FROM knowledge_statements")])


def test_private_sessions_yield_no_knowledge(machine, memory):
    save_session(memory, "a", 0, learned(OLD))
    (machine.store / "store.toml").write_text('format = 1\nprivate_kinds = ["session"]\n')
    machine.flush()
    with machine.memory() as fresh:
        assert knowledge.items(fresh, "shop") == []


def test_terms_merge_by_alias_and_take_the_newest_definition(memory):
    def terms(*given):
        return {"glossary": [{"term": t, "definition": d, "aliases": a} for t, d, *a in given]}

    first = save_session(memory, "a", 0, terms(("SKU", "A code"), ("品番", "A number"), ("Lot", "Stock of one SKU")))
    second = save_session(memory, "b", 1, terms(("Stock unit", "One sellable variant", "sku", "品番")))
    [entry] = knowledge.glossary(memory, "shop", "品番")
    assert (entry.term, entry.aliases) == ("SKU", ["品番", "Stock unit"])
    assert (entry.definition, entry.sources) == ("One sellable variant", [first, second])
    assert [entry.term for entry in knowledge.glossary(memory, None, "stock")] == ["Lot", "SKU"]


_TEXTS = st.sampled_from([OLD, NEW, "Third"])
_SAID = st.one_of(
    st.builds(learned, _TEXTS),
    st.builds(lambda text, old: learned(text, replaces=item_id("fact", old)), _TEXTS, _TEXTS),
    st.builds(verdict, st.sampled_from(["confirm", "retire"]), _TEXTS),
    st.builds(lambda text: {"open_threads": [text]}, _TEXTS),
    st.builds(lambda text, old: learned(text, replaces=item_id("thread", old)), _TEXTS, _TEXTS),
)


def test_the_order_in_which_sessions_arrive_makes_no_difference(memory):
    runs = iter(range(10**6))

    @settings(max_examples=10)
    @given(st.lists(_SAID, min_size=2, max_size=4).flatmap(lambda said: st.permutations(list(enumerate(said)))))
    def check(arrivals):
        folds = []
        for order in (arrivals, sorted(arrivals, key=lambda pair: pair[0])):
            project = f"p{next(runs)}"
            for day, said in order:
                save_session(memory, f"{project}-{day}", day, said, project=project)
                found = knowledge.items(memory, project)
            assert knowledge.threads(memory, project) == [item for item in found if item.kind == "thread"]
            folds.append([(i.id, i.status, i.successor, i.updated, len(i.sources)) for i in found])
        assert folds[0] == folds[1]

    check()
