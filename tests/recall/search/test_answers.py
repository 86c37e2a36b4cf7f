"""What a hit quotes, what comes first, and when a match is weak. The sessions and meetings are invented."""

import re

import pytest

from lib.formats import layout
from lib.store import saving
from recall.search import error_lines, printing
from serve.mcp.episode_tools import get_transcript, search_sessions
from session import readers
from session.capture import snapshot
from tests.benchmarks.harness import machine_in
from tests.support.notes import hits, put, titles
from tests.support.transcripts import call, turns_of, write_session

ERROR = "cart.go:12:5: undefined: roundTotal"
SESSIONS = {
    "checkout": [
        "The checkout build is broken",
        call("Bash", f"compiling\n{ERROR}", command="make | tail"),
        call("Edit", file_path="/src/shop/pay/cart.go"),
        "> The helper had moved to the money package, so I imported it from there.",
    ],
    "rounding": ["Is roundTotal undefined in cart.go at 12 or 5? roundTotal, cart.go, undefined", "> It is defined."],
    "banner": [
        "Make the banner purple",
        call("Edit", file_path="/src/shop/web/cart.go"),
        "> The banner is purple.",
        "No, revert that. Marketing wants green.",
        "> Done.",
    ],
    "在庫": [
        "在庫の同期が遅いのはなぜ？",
        call("Edit", file_path="/src/shop/在庫.ts"),
        "> 原因は索引の不足でした。商品コードに複合索引を足しました。",
        "やっぱり元に戻して。書き込みが重くなる。",
        "> 戻しました。",
    ],
    "登录": ["用户登录为什么总是超时？", "> 原因是连接池太小，已经调到五十。"],
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with machine_in(folder) as machine:
        files = [put(machine, f"s{n}", "A report.", "session", f"2026-03-0{n + 1}", id=f"{n}" * 16) for n in range(5)]
        put(machine, "Nightly", "Checkout build broken.", "session", automated=True)
        put(machine, "Release plan", "We release 0.4.5 on 3 March. The release is small.", date="2026-02-01")
        put(machine, "Weekly", "Hiring is slow. The 0.4.5 release is postponed to 17 March.", date="2026-02-08")
        put(machine, "公開の計画", "新料金の公開は4月1日とする。", date="2026-02-01")
        put(machine, "定例", "採用の話をした。新料金の公開は5月に延期する。", date="2026-02-08")
        machine.flush()
        with machine.memory() as memory:
            for file, steps in zip(files, SESSIONS.values(), strict=True):
                path = write_session(folder / "session.jsonl", *steps)
                data = snapshot.dump(readers.open_transcript(path), turns_of(path))
                saving.stage(memory, layout.snapshot_path(file.relative_to(machine.store).as_posix()), data)
        yield machine


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        (ERROR, r"\[2\] error, 2026-03-0\d \d\d:\d\d: cart.go.*\n\[5\] assistant, .*money package"),
        ("purple banner", r"\(later asked to undo\): The banner is purple.\n.*user.*Marketing wants green"),
        ("在庫同期が遅かった理由は？", r"\(later asked to undo\): 原因は索引の不足.*\n.*書き込みが重く"),
        ("登录超时是怎么解决的？", "连接池太小"),
    ],
)
def test_the_first_hit_quotes_what_came_of_the_match(shop, question, quoted):
    hit = hits(shop, question, scope=["session"])[0]
    assert re.search(quoted, hit.passage)
    assert not hit.weak


def test_an_offset_or_a_query_opens_the_transcript_at_the_message(shop):
    hit = hits(shop, ERROR)[0]
    with shop.memory() as memory:
        assert re.findall(r"\[(\d)\] ", get_transcript(memory, hit.id, hit.offset)) == ["2", "5"]
        assert re.findall(r"\[(\d)\] ", get_transcript(memory, hit.id, query="imports")) == ["5"]


@pytest.mark.parametrize(
    ("question", "order", "change"),
    [
        ("when do we release 0.4.5?", ["Weekly", "Release plan"], "17 March"),
        ("新料金の公開はいつ？", ["定例", "公開の計画"], "5月に延期"),
    ],
)
def test_the_meeting_that_changed_a_plan_comes_first_and_is_shown_with_it(shop, question, order, change):
    found = hits(shop, question, scope=["minutes"])
    assert [hit.title for hit in found[:2]] == order
    assert change in found[1].passage


def test_an_automated_session_comes_after_a_persons(shop):
    assert titles(shop, "checkout build broken") == ["s0", "Nightly"]


@pytest.mark.parametrize(
    ("question", "word"), [("why did the Kubernetes build stall?", "kubernetes"), ("在庫の暗号鍵の期限は？", "暗号鍵")]
)
def test_a_weak_match_says_so_and_names_what_is_missing(shop, question, word):
    with shop.memory() as memory:
        opening = search_sessions(memory, question).splitlines()[0]
    assert opening.startswith("Weak match")
    assert word in opening


def test_a_file_lists_the_sessions_that_changed_it_newest_first(shop):
    assert [hit["title"] for hit in shop.json("search", "--file", "cart.go")] == ["s2", "s0"]
    assert titles(shop, "", file="pay/cart.go") == ["s0"]
    assert titles(shop, "", file="在庫.ts") == ["s3"]
    assert titles(shop, "", file="art.go") == []


def test_the_parts_of_a_score_add_up(shop):
    hit = hits(shop, ERROR)[0]
    assert sum(hit.explanation.values()) == pytest.approx(hit.score)
    with shop.memory() as memory:
        assert "word for word" in printing.hit_markdown(memory, 1, hit, explain=True)


@pytest.mark.parametrize(
    "line",
    [
        "--- FAIL: TestCart (0.01s)",
        "    cart_test.go:31: got 2, want 3",
        "[lint] pay/cart.go:3:1: unused import",
        "src/cart.ts(4,7): error TS2322: Type 'string' is not assignable",
        "error: attribute 'pkgs' missing",
        "npm ERR! code ERESOLVE",
        "sh: vite: command not found",
        "エラー：設定がありません",
    ],
)
def test_errors_are_found_in_piped_output(line):
    assert error_lines.find("make | tail", f"ok  shop/pay 0.2s\n{line}\ncart.go:7:func total() {{") == line
