"""Notes from other programs, dropped into the store or saved by the folder. Every name here is invented."""

import shutil
from datetime import UTC

import pytest

from bin import record_commands
from lib.catalog import files
from lib.dates import clock
from lib.formats import episode_file, user_notes
from tests.support.machine import DATA

NOTION = "Depot plan 0123456789abcdef0123456789abcdef.md"


def test_notes_dropped_into_the_store_keep_their_dates_titles_and_people(machine):
    shutil.copytree(DATA / "notes/raw", machine.store / "raw")
    shutil.copy(DATA / "notes/notepad-shift_jis.txt", machine.store / "raw/minutes/2025年3月7日.txt")
    shutil.copy(DATA / "notes/notes.docx", machine.store / "raw/minutes")
    machine.flush()
    with machine.memory() as memory:
        found = {clock.day(one.start, UTC): one for one in memory.episodes.find()}
        assert list(files.unreadable(memory.db)) == ["raw/minutes/notes.docx"]
        assert memory.episodes.label_values("encoding") == {"cp932"}
    assert found["2025-03-04"].title == "Repotted the fig; it had outgrown the blue pot."
    assert found["2025-03-05"].title == "Roof quote"
    assert found["2025-03-05"].items("participants") == ["Ivo Brandt"]
    assert found["2025-03-06"].title == "First swim of the year, in the quarry."
    assert "決定" in found["2025-03-07"].body


@pytest.mark.parametrize(
    ("name", "text", "day", "title", "people"),
    [
        (
            "2024_11_02.md",
            "- people:: [[Ana]], [[Bo Li]]\n- Raked leaves",
            "2024-11-02",
            "Raked leaves",
            ["Ana", "Bo Li"],
        ),
        ("2026-04-01 10.00.00 Depots/meeting_saved_closed_caption.txt", "Hi", "2026-04-01", "Depots", []),
        ("x.md", "title:: Roof\ndate:: [[Nov 2nd, 2024]]\n\n- Tiles", "2024-11-02", "Roof", []),
        (
            NOTION,
            "# Depot\n\nType: Sync\nDate: March 5, 2025\nAttendees: Ana, Bo\n\nHi",
            "2025-03-05",
            "Depot",
            ["Ana", "Bo"],
        ),
        ("2025/03/04.txt", "[2025-03-04 09:10:00 PM] Swam. It was cold.", "2025-03-04", "Swam. It was cold.", []),
        (
            "20250306.md",
            "---\ndate: {{date}}\ntitle: {{title}}\npeople:\n  - Ana\n---\nSwam",
            "2025-03-06",
            "Swam",
            ["Ana"],
        ),
        (NOTION, "Created: March 1, 2025\nDate: March 5, 2025 10:00 PM (GMT-8)\n\nHi", "2025-03-06", "Depot plan", []),
        (
            "議事録.txt",
            "定例\n■日時：2025年3月9日（日）10:00〜11:00\n■出席者：森川\n決定",
            "2025-03-09",
            "議事録",
            ["森川"],
        ),
        ("纪要.txt", "会议纪要\n时间：2025年3月10日\n参会人员：张伟\n决定", "2025-03-10", "纪要", ["张伟"]),
        ("Review.txt", "Review-Meeting Recording\n\nMarch 7, 2025, 1:02AM\n\n32m 10s", "2025-03-07", "Review", []),
        ("Nov 4th, 2024.md", "Rain all day", "2024-11-04", "Rain all day", []),
        ("Sync (2025-03-05 10_02 GMT+9) - Transcript.txt", "Hi", "2025-03-05", "Sync - Transcript", []),
        ("Sync - 2025_03_06 10_00 JST - Transcript.txt", "Hi", "2025-03-06", "Sync - Transcript", []),
        ("2025-03-06 定例.md", "参加者：森川、青木\n\n決定", "2025-03-06", "定例", ["森川", "青木"]),
        (
            "Untitled.md",
            '---\ncreated: 2025-01-02\npeople: ["[[People/Ana|A]]"]\n---\nTea',
            "2025-01-02",
            "Tea",
            ["Ana"],
        ),
    ],
)
def test_each_programs_way_is_understood(name, text, day, title, people):
    episode = episode_file.parse(f"raw/diary/{name}", text.encode(), UTC)
    assert (clock.day(episode.start, UTC), episode.title, episode.items("participants")) == (day, title, people)


def test_a_zoom_recording_is_dated_by_the_utc_time_in_its_name():
    found = user_notes.details("GMT20250304-233012_Recording.transcript.vtt", {}, "Hi")
    assert found == {"date": "2025-03-04T23:30:12+00:00", "title": "Recording"}


def test_a_journal_given_by_itself_is_saved_entry_by_entry(machine):
    journal = machine.home / "journal.txt"
    journal.write_text("[2024-01-01 09:00] New year.\n\n[2024-01-02 09:00] Back to work.\n")
    record_commands.diary(from_file=journal)
    record_commands.diary(from_file=journal)
    machine.flush()
    assert [meta["date"] for meta, _ in machine.episodes().values()] == ["2024-01-01", "2024-01-02"]


def test_a_folder_is_saved_once_and_read_by_a_model_only_if_asked(machine, model, capsys):
    machine.use_model(model)
    folder = shutil.copytree(DATA / "notes/raw/diary", machine.home / "vault")
    (folder / "journal.txt").write_text("[2024-01-01 09:00] New year.\n\n[2024-01-02 09:00] Back to work.\n")
    (folder / "photo.png").write_bytes(b"\x89PNG")
    (folder / "empty.md").touch()
    record_commands.diary(from_file=folder)
    printed = capsys.readouterr()
    assert "Notes saved: 4." in printed.out
    assert "photo.png" in printed.err
    assert "empty.md" in printed.err
    machine.flush()
    first = machine.episodes()
    assert [meta["date"] for meta, _ in first.values()] == ["2024-01-01", "2024-01-02", "2025-03-04", "2025-03-06"]
    assert model.calls == []
    record_commands.diary(from_file=folder.rename(machine.home / "moved"), summarize=True)
    machine.flush()
    assert machine.episodes() == first
    assert len(model.calls) == 4


def test_an_edited_note_is_a_revision_and_a_reused_name_is_another_note(machine):
    (folder := machine.home / "notes").mkdir()
    for text in ("We close the depot in March.", "We close the depot in March. Ivo objects.", "Lunch moves to noon."):
        (folder / "Sync.md").write_text(text)
        record_commands.minutes(from_file=folder)
        machine.flush()
    bodies = {body for _, body in machine.episodes().values()}
    assert bodies == {"We close the depot in March. Ivo objects.", "Lunch moves to noon."}


def test_one_file_gives_its_title_date_and_speakers(machine):
    file = shutil.copy(DATA / "notes/teams.vtt", machine.home / "2026-04-01 Release sync.vtt")
    record_commands.minutes(from_file=file, participants=["Ana"], project="shop")
    ((meta, _),) = machine.episodes().values()
    assert (meta["title"], meta["date"], meta["project"]) == ("Release sync", "2026-04-01", "shop")
    assert meta["participants"] == ["Ana", "Dana Whitlock", "森川 直人", "Raman, Priya"]


def test_a_note_in_another_encoding_stays_readable_as_an_old_revision(machine):
    (note := machine.store / "raw/minutes/plan.md").parent.mkdir(parents=True)
    note.write_text("決定：締めを早める。", "utf-16")
    machine.flush()
    record_commands.minutes(from_file=DATA / "notes/teams.vtt", out=note)
    assert "決定：締めを早める。" in note.with_name("plan__r1.md").read_text("utf-8")
