"""Digests: titles, conclusions, days, quotations, checks, and the renewal of 4.0.0's. All sessions are invented."""

import random
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from lib import excerpts
from lib.dates import ranges
from lib.formats import checks, front_matter
from recall.timeline import standup, text, views
from serve.mcp import knowledge_tools
from session import conclusions, introduction, titles
from session.capture import digest
from session.capture.outline import Outline
from session.events import Prompt, Reply, ToolCall, Turn
from tests.support.sessions import Session, import_past
from tests.support.timeline import set_store

EVENING = datetime(2026, 3, 2, 22, tzinfo=UTC).timestamp()
FIXED = "All done. Here's a summary:\n\nTiles are now cached on disk. " + "The cache is keyed by zoom level. " * 6
EDIT = "Edit", {"file_path": "/src/shop/tiles.py"}, "ok"
HTML = MarkdownIt("js-default", {"html": True})


def bash(command, result="", failed=False):
    return "Bash", {"command": command}, result, failed


def title(*requests, commits=(), branch="main", conclusion=""):
    return titles.title(requests, "", [], commits, branch, conclusion)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (title("can you please cache map tiles on disk?"), "Cache map tiles on disk"),
        (title("go", commits=["Merge branch 'main' into tiles", "Cache tiles on disk"]), "Cache tiles on disk"),
        (title("fix the tests", branch="ana/night-fares"), "Night fares: fix the tests"),
        (title("hi", "1", "Round night fares to whole cents"), "Round night fares to whole cents"),
        (
            title("$ make\nld: cannot find libtiles\n\nWhy does the linker miss libtiles?"),
            "Why does the linker miss libtiles?",
        ),
        (title("地図タイルをディスクにキャッシュしてください。遅いので。"), "地図タイルをディスクにキャッシュして"),
        (title("把地图瓦片缓存到磁盘上。现在太慢了。"), "把地图瓦片缓存到磁盘上"),
        (title("q", conclusion="Done. Night fares now round to whole cents."), "Night fares now round to whole cents."),
        (title("Export Tile from __init__.py too"), "Export Tile from `__init__.py` too"),
        (title("[Image #1]\nThe legend covers the map"), "The legend covers the map"),
        (title("hi"), "Hi"),
    ],
)
def test_a_title_names_the_work(found, expected):
    assert found == expected


def test_the_conclusion_is_of_the_turn_that_did_the_work_and_was_not_taken_back():
    def turn(request, reply, edits, **flags):
        calls = [ToolCall(id="c", at=1, call="c", name="Edit", input={}, **flags)] * edits
        return [Prompt(id=request, at=1, text=request, **flags), *calls, Reply(id="r", at=1, text=reply, **flags)]

    turns = [turn("Use Memcached", "Memcached. " * 30, 5, taken_back=True), turn("Use the disk", FIXED, 2)]
    turns.append(turn("commit", "Committed.", 0))
    outline = Outline()
    for events in turns:
        outline.add(Turn(events[0].id, events))
    body = digest.digest(outline, "en", UTC).body
    assert conclusions.conclusion(conclusions.exchanges(event for events in turns for event in events)) == FIXED
    assert "- 00:00 **Taken back**: Use Memcached\n" in body
    assert "- 00:00 Use the disk → Tiles are now cached on disk." in body


@pytest.mark.parametrize(
    ("reply", "quoted"),
    [
        ("All passing. Here's a summary of the changes:\n\n## Summary\n\nCarts expire.", "> Carts expire."),
        ("完了しました。\n\nカートは一日で消えます。", "> カートは一日で消えます。"),
        ("Done. Carts expire.", "> Done. Carts expire."),
        ("All done.", "> All done."),
    ],
)
def test_a_quotation_begins_where_the_reply_says_something(reply, quoted):
    assert excerpts.quotation(reply, 500) == quoted


def test_a_quotation_keeps_tables_code_and_underscored_names():
    reply = "## Result\n| File | Use |\n|---|---|\n| pkg/__init__.py | `a | b` |\n\n```py\n## f(**kw)\n```"
    page = HTML.render(excerpts.quotation(reply, 500))
    assert "<td><code>pkg/__init__.py</code></td>\n<td><code>a | b</code></td>" in page
    assert '<code class="language-py">## f(**kw)\n</code>' in page


def test_whatever_a_reply_holds_stays_text():
    pieces = [
        "<img src=x>",
        "[a](b)",
        "![a](b)",
        "`",
        "``",
        "```",
        "|",
        "|-|-|",
        "\n",
        "\n",
        "\n\n",
        "# ",
        "- ",
        "    ",
    ]
    pieces += ["\\", "**", "a", "===", "~~~", "__a__", ":-|-", "1. ", "\r"]
    chance = random.Random(1)
    for _ in range(600):
        reply = "".join(chance.choices(pieces, k=16))
        page = HTML.render(excerpts.quotation(reply, chance.choice([30, 500])))
        assert not [tag for tag in ("<img", "<a ", "<h1", "<h2") if tag in page], reply


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd /src/shop && pnpm run lint 2>&1 | tail -5; git status", {"pnpm run lint": "lint"}),
        ("cd /src/shop/web && npx vitest run > out.txt", {"cd web && npx vitest run": "test"}),
        ("nix fmt && nix build .#site", {"nix fmt": "format", "nix build .#site": "build"}),
        ("uv run ruff format . && ./scripts/test.sh", {"uv run ruff format .": "format", "./scripts/test.sh": "test"}),
        ('git commit -m "x; make test" && npm install jest && rm -r build && cd /tmp && make', {}),
    ],
)
def test_checks_are_recognized(line, expected):
    assert {one: checks.purpose(one) for one in checks.in_command_line(line, "/src/shop")} == expected


def test_what_a_project_is_comes_from_the_opening_of_its_readme():
    printed = (
        "     1→# Shop\n     2→\n     3→[![ci](x)](y)\n     4→\n     5→Shop sells **tram** tickets for night lines.\n"
    )
    assert introduction.of(printed) == "Shop sells tram tickets for night lines."


def test_an_overnight_session_shows_each_days_own_work(machine):
    set_store(machine)
    session = Session(machine, start=EVENING).turn("Cache map tiles on disk", FIXED, [EDIT, bash("ls"), bash("pytest")])
    session.turn("Now the legend", "The legend no longer covers the map.", at=EVENING + 4 * 3600)
    import_past(machine, session.file)
    with machine.memory() as memory:
        first, second = (views.view(memory, ranges.parse(day, UTC)).entries[0] for day in ("2026-03-02", "2026-03-03"))
        body = memory.episodes.get(first.id).body
    assert first.overview.startswith("Tiles are now cached on disk.")
    assert second.done == ["Now the legend → The legend no longer covers the map."]
    assert [line for line in body.split("\n") if "Ran" in line] == ["  - Ran `pytest`"]


def test_a_busy_day_fits_on_a_screen_unless_all_is_asked_for(machine):
    set_store(machine)
    sessions = [Session(machine, start=EVENING + 60 * number) for number in range(22)]
    for number, session in enumerate(sessions):
        session.turn(f"Redraw tram line {number}", FIXED).turn("commit", "Committed.")
    import_past(machine, *(session.file for session in sessions))
    with machine.memory() as memory:
        day = ranges.parse("2026-03-02", UTC)
        report, view = standup.standup(memory, day=day, every_entry=True), views.view(memory, day)
    for write, shown in ((text.standup, report), (text.view, view)):
        assert len(write(shown).split("\n")) <= 40
        assert write(shown).count("Redraw tram line") == 22
        assert write(shown, full=True).count("commit → Committed.") == 22


OLD_BODY = """# can you cache map tiles on disk

## Overview

Asked: can you cache map tiles on disk

Last reply: Committed.

## What was done

- Asked: can you cache map tiles on disk → All done.
- Ran `pytest`
- My own remark

## Notes

- This is a digest, put together by code from the transcript. No model has summarized it.
"""


def stored_by_4_0_0(machine, **changes):
    """Records a session, then replaces its file by what 4.0.0 wrote and the user added to."""
    session = Session(machine, start=EVENING).turn("can you cache map tiles on disk", FIXED, [EDIT, bash("pytest")])
    import_past(machine, session.turn("commit", "Committed.").file)
    machine.flush()
    ((path, (meta, _)),) = machine.episodes("session").items()
    meta = {key: meta[key] for key in meta.keys() - {"generated", "digest_format", "checks", "plans", "about"}}
    meta |= {"title": "can you cache map tiles on disk", "tags": ["mine"], "rating": "5", **changes}
    (machine.store / path).write_bytes(front_matter.dump(meta, OLD_BODY))
    return path


def test_an_old_digest_is_renewed_once_by_any_machine_with_the_users_edits(new_machine):
    first, second = new_machine("first"), new_machine("second")
    path = stored_by_4_0_0(first)
    host = first.episodes()[path][0]["host"]
    for machine in (second, first, second):
        machine.flush()
    meta, body = first.episodes()[path]
    (revision,) = first.store.glob("raw/session/*/*__r*.md")
    assert [meta[key] for key in ("title", "tags", "rating")] == ["Cache map tiles on disk", ["mine"], "5"]
    assert (meta["host"], meta["checks"]) == (host, ["pytest"])
    assert "- My own remark" in body
    assert "Last reply" not in body
    assert revision.read_text().endswith(OLD_BODY)


@pytest.mark.parametrize("changes", [{"summary": "model"}, {"ended_at": "2026-03-05T00:00:00+00:00"}])
def test_a_summary_or_a_digest_that_outruns_its_snapshot_is_left_alone(machine, changes):
    path = stored_by_4_0_0(machine, **changes)
    machine.flush()
    assert machine.episodes()[path][1] == OLD_BODY


def test_renewal_keeps_a_title_that_the_user_gave(machine):
    path = stored_by_4_0_0(machine, title="The tile work")
    machine.flush()
    assert machine.episodes()[path][0]["title"] == "The tile work"


def test_with_no_model_a_project_has_a_description_its_plans_and_its_commands(machine):
    readme = "Read", {"file_path": "/src/shop/README.md"}, "1\t# Shop\n2\t\n3\tShop sells tram tickets for night lines."
    plan = "ExitPlanMode", {"plan": "# Plan: Keep tiles in SQLite"}, "User has approved your plan."
    tools = [readme, plan, bash("pnpm test 2>&1 | tail"), bash("pnpm lint", "no such script", True)]
    import_past(machine, Session(machine).turn("Cache map tiles on disk", FIXED, tools).file)
    machine.flush()
    page = (machine.store / "wiki/projects/shop.md").read_text()
    assert "Shop sells tram tickets for night lines." in page
    assert "Plan approved: Keep tiles in SQLite" in page
    assert "- Test: `pnpm test` — 1 session" in page
    assert "pnpm lint" not in page
    assert page.count("Cache map tiles on disk") == 1
    with machine.memory(agent=True) as memory:
        assert "Test: `pnpm test`" in knowledge_tools.project_knowledge(memory, "shop")
        assert "Test: `pnpm test`" in knowledge_tools.search_knowledge(memory, "テストの実行方法")
        assert "pnpm" not in knowledge_tools.search_knowledge(memory, "tram tickets")
