"""Whatever a file holds, it is read or refused with a reason."""

import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.errors import BadInput
from lib.formats import episode_file, front_matter
from lib.places import ROOT
from lib.text import clean, one_line
from tests.support.machine import DATA

PATH, ZONE = "raw/minutes/2026-05-01/100000_a.md", ZoneInfo("Asia/Tokyo")
SAMPLES = [file.read_bytes() for file in sorted((DATA / "predecessor-store/memory/raw").rglob("*.md"))]
PIECES = [
    *(piece.encode() for piece in ("---\n", "\r", ": ", "? ", "&a ", "*a", "!!binary ", "|\n", "\ufeff", "\x85", "- ")),
    *(b"\n%s: " % key for key in (b"date", b"worked", b"ended_at", b"kind", b"id", b"<<", b"[a]", b"tags")),
    *(b"[", b"{", b'"', b"\0", b"\xff", b"\t", b'"\\ud800"', b"9" * 30, b"1e999", b"0001-01-01", b"+99:00", b"nan"),
]


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, min(len(data), 700)))
        piece = b"".join(draw(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=3)))
        data = data[:at] + piece + data[at + draw(st.sampled_from([0, 1, 10, 10**6])) :]
    return data


@settings(max_examples=400)
@given(damaged())
def test_a_damaged_episode_is_read_or_refused_and_marking_it_keeps_its_body(data):
    with suppress(BadInput):
        episode = episode_file.parse(PATH, data, ZONE)
        assert episode.title and episode.start <= episode.end and len(episode.id) == 16
    body = data.partition(b"\n---\n")[2]
    assert front_matter.amend(data, status="superseded").endswith(body)


@settings(max_examples=200)
@given(st.text(), st.lists(st.text(), max_size=3), st.text(st.characters(exclude_characters="\r")))
def test_what_is_written_is_read_back(text, items, body):
    meta, found = front_matter.parse(front_matter.dump({"title": text, "project": text, "tags": items}, body))
    assert meta == {"title": one_line(text), "project": one_line(text), "tags": list(map(one_line, items))}
    assert found == clean(body)


@given(st.sampled_from(SAMPLES), st.data())
def test_a_file_cut_short_in_its_front_matter_is_not_taken_for_an_episode(sample, data):
    cut = data.draw(st.integers(sample.index(b":") + 1, sample.index(b"\n---\n") + 2))
    with pytest.raises(BadInput):
        episode_file.parse(PATH, sample[:cut], ZONE)


def test_six_digits_that_are_no_time_leave_the_folders_date():
    assert episode_file.parse("raw/diary/2026-05-01/999999_notes.md", b"text", ZONE).start == 1777561200


_CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (256 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from datetime import UTC
from lib.formats import episode_file
from lib.errors import BadInput
head = "---\\n{}\\n---\\nbody".format
laughs = "a0: &a0 [x, x]\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\\n" for n in range(60))
for text in (
    lambda: "x" * (16 * 2**20 + 1), lambda: head("a: " + "x" * 2**18), lambda: head("a: " + "[" * 21 + "]" * 21),
    lambda: head("a:\\n" + "- " * 10**5), lambda: head("date: " + "1 " * 10**5), lambda: "\\0" * 2**20, lambda: "",
    lambda: head("a: " + "[" * 10**5), lambda: head(laughs), lambda: "a " * 2**23, lambda: "a\\r" * 2**23,
):
    try:
        print("read", len(episode_file.parse("raw/a.md", text().encode(), UTC).title))
    except BadInput as refusal:
        print(refusal)
"""


def test_input_past_a_limit_is_refused_with_the_cause_under_a_memory_cap():
    said = subprocess.run([sys.executable, "-c", _CAPPED], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    causes = ["larger than 16 MiB", "longer than 262144", "more than 20 deep", "more than 20 deep", "is not a date"]
    causes += ["not UTF-8", "empty", "read 4", "read 4", "read 60", "read 1"]
    assert all(cause in line and len(line) < 200 for cause, line in zip(causes, said.splitlines(), strict=True)), said


_TYPED = "---\ntitle: Plan\ndate: 2026-11-04\nparticipants: [Dana, Ren]\n---\n\nText.\n"


@pytest.mark.parametrize(
    ("usual", "typed"),
    [
        ("title", "Title"),
        ("date", "DATE"),
        (": ", ":"),
        (": ", "："),
        ("---\ntitle", " \n---\ntitle"),
        ("2026-11-04", "[[2026-11-04]]"),
        ("[Dana, Ren]", "Dana; Ren"),
        ("[Dana, Ren]", "[[Dana]], [[Ren]]"),
        ("[Dana, Ren]", '\n  - "[[Dana]]"\n  - [[Ren]]'),
    ],
)
def test_front_matter_is_read_as_people_type_it(usual, typed):
    episode = episode_file.parse("raw/minutes/2026-11-05/notes.md", _TYPED.replace(usual, typed).encode(), UTC)
    assert (episode.title, episode.start) == ("Plan", datetime(2026, 11, 4, tzinfo=UTC).timestamp())
    assert (episode.items("participants"), episode.body) == (["Dana", "Ren"], "Text.\n")


def test_a_diary_is_private_however_its_folder_and_the_setting_are_capitalized(machine):
    (machine.store / "store.toml").write_text('private_kinds = ["Web, DIARY"]')
    for folder in ("Diary", "Minutes"):
        (machine.store / "raw" / folder).mkdir(parents=True)
        (machine.store / "raw" / folder / "a.md").write_text("Walked home.")
    machine.flush()
    assert [one["kind"] for one in machine.json("recent", "--kind", "all", env={"CLAUDECODE": "1"})] == ["minutes"]
