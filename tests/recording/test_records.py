import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lib.errors import BadInput
from lib.formats import front_matter
from lib.places import ROOT
from recording import records
from recording.user_text import MAX_BODY_BYTES, read_text
from tests.support.records import save_diary, save_minutes

BODY = "---\ntitle: not front matter\n---\n\n  決定: 差分同期にする  \n\nno final newline"
TITLE = 'Q2: "delta" \\ sync #2 🎉'


def test_the_minutes_script_keeps_the_body_and_the_names_as_given(machine):
    names = "José García, John Smith、森川 直人，John Smith"
    flags = ["--title", TITLE, "--participants", names, "--tags", "在庫,delta sync", "--related-session", "3f9c"]
    done = machine.call(ROOT / "recording/minutes/save.sh", *flags, input=BODY)
    ((path, (meta, body)),) = machine.episodes().items()
    assert (done.stdout, done.stderr, body) == (f"{machine.store / path}\n", "", BODY)
    assert meta["participants"] == ["José García", "John Smith", "森川 直人"]
    assert (meta["title"], meta["tags"], meta["related_session"]) == (TITLE, ["在庫", "delta sync"], "3f9c")
    assert (meta["kind"], meta["status"], meta["supersedes"]) == ("minutes", "active", None)
    assert yaml.safe_load((machine.store / path).read_text().split("---\n")[1])["title"] == TITLE
    assert (machine.places.state / "wake").exists()


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("Whitlock, Dana; Aoki, Ren;", ["Whitlock, Dana", "Aoki, Ren"]),
        ("森川；青木\r\nJose\u0301\r\n", ["森川", "青木", "José"]),
        ("Dana, Ren;\n", ["Dana", "Ren"]),
    ],
)
def test_participants_pasted_from_a_calendar_are_told_apart(machine, typed, names):
    with machine.memory() as memory:
        saved = save_minutes(memory, "kickoff", "text", participants=[typed])
        assert memory.episodes.get(saved.id).items("participants") == names


def test_a_date_still_to_come_is_saved_with_a_warning(machine):
    assert "still to come" in machine.run("diary", "--date", "2062-04-01", input="text").stderr
    assert machine.episodes("diary")


def test_a_diary_from_notepad_is_staged_while_the_store_is_away_and_arrives_clean(machine):
    (machine.home / "日記.txt").write_bytes("\ufeff\r\n# 川沿いの散歩\r\n\r\n晴れ。\r\n".encode())
    machine.unplug()
    done = machine.call(ROOT / "recording/diary/save.sh", "--mood", "ほっとした", "--from-file", "日記.txt")
    assert "staged" in done.stderr and Path(done.stdout.strip()).is_relative_to(machine.staging)
    machine.plug_in()
    machine.flush()
    ((path, (meta, body)),) = machine.episodes("diary").items()
    assert (body, meta["mood"], "title" in meta) == ("\n# 川沿いの散歩\n\n晴れ。\n", "ほっとした", False)
    with machine.memory() as memory:
        assert memory.resolve(done.stdout.strip()).path == path
    assert "_川沿いの散歩-" in path


def test_fifty_parallel_saves_in_one_second_with_one_title_are_fifty_episodes(machine, monkeypatch):
    with machine.memory() as memory:
        second = records.now(memory)
    monkeypatch.setattr(records, "now", lambda _: second)

    def save(number):
        with machine.memory() as memory:
            return save_minutes(memory, "定例会議", f"item {number}").path

    with ThreadPoolExecutor(50) as pool:
        paths = list(pool.map(save, range(50)))
    machine.flush()
    assert {path.rpartition("-")[0] for path in paths} == {f"raw/minutes/{second:%Y-%m-%d/%H%M%S}_定例会議"}
    assert [machine.episodes("minutes")[path][1] for path in paths] == [f"item {number}" for number in range(50)]


@pytest.mark.parametrize(
    ("date", "start"),
    [("2026-04-01", 1774969200), ("2026年4月1日 14:30", 1775021400), ("2026-04-01T05:30Z", 1775021400)],
)
def test_an_earlier_meeting_is_filed_under_its_own_day_in_the_stores_zone(machine, date, start):
    (machine.store / "store.toml").write_text('timezone = "Asia/Tokyo"\n')
    with machine.memory() as memory:
        memory.share()
        saved = save_minutes(memory, "kickoff", "text", date=date)
        assert saved.path.startswith("raw/minutes/2026-04-01/")
        assert memory.episodes.get(saved.id).start == start


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xef\xbb\xbf \r\n", "empty"),
        ("議事録".encode()[:-1], "not UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
        (b"x" * (MAX_BODY_BYTES + 1), "larger than 10 MiB"),
    ],
    ids=["empty", "cut-short", "picture", "huge"],
)
def test_a_file_that_cannot_be_a_body_is_refused_with_its_cause(machine, data, cause):
    (machine.home / "body").write_bytes(data)
    with machine.memory() as memory, pytest.raises(BadInput, match=cause):
        save_diary(memory, read_text(machine.home / "body"))
    assert not machine.episodes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"title": " "}, "title is empty"), ({"date": "01/02/2026"}, "more than one"), ({"tags": ["x" * 70000]}, "KiB")],
)
def test_wrong_details_are_refused_with_their_cause(machine, options, cause):
    with machine.memory() as memory, pytest.raises(BadInput, match=cause):
        save_minutes(memory, **{"title": "t", "body": "b"} | options)


def test_a_terminal_is_not_waited_on(machine):
    ours, theirs = pty.openpty()
    done = subprocess.run([ROOT / "bin/episodic", "diary"], stdin=theirs, capture_output=True, env=machine.env)
    os.close(ours), os.close(theirs)
    assert done.returncode == 2 and b"--from-file" in done.stderr


def test_out_writes_the_named_file_and_exits_3_if_its_folder_cannot_be_made(machine):
    done = machine.run("diary", "--out", "new/day.md", input="text")
    assert done.stdout == f"{machine.home}/new/day.md\n" and "outside the store" in done.stderr
    assert front_matter.parse((machine.home / "new/day.md").read_bytes())[1] == "text"
    assert not machine.episodes()
    machine.run("diary", "--out", "new/day.md/below.md", input="text", code=3)


def test_out_within_the_store_revises_and_never_overwrites(machine):
    out = machine.store / "raw/diary/2026-05-01/mine.md"
    with machine.memory() as memory:
        save_diary(memory, "first", out=out)
        saved = save_diary(memory, "second", out=out)
        assert [revision.body for revision in memory.episodes.revisions(saved.id)] == ["first", "second"]
        with pytest.raises(BadInput, match="under raw/"):
            save_diary(memory, "third", out=machine.store / "store.toml")


def test_a_private_span_stays_out_of_the_files_name(machine):
    with machine.memory() as memory:
        assert "clinic" not in save_diary(memory, "<private>clinic</private> then lunch").path


def test_any_text_comes_back_the_same_from_any_editor(machine):
    text = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")).filter(str.strip)
    with machine.memory() as memory:

        @given(text, st.text(), st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]))
        def check(body, title, mark, ending):
            saved = save_minutes(memory, f"t{title}", mark + body.replace("\n", ending))
            assert saved.file.parent.parent == machine.store / "raw/minutes"
            assert memory.episodes.get(saved.id).body == body

        check()
