"""Transcripts, Word files and other encodings as minutes. Every name here is invented."""

import io
import time
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib import capped, encoding
from lib.errors import BadInput
from recording import documents
from recording.documents import captions, turns
from tests.support.machine import DATA

NOTES = DATA / "notes"
SPOKEN = "[0:00:03] **Mara Quill:** Good morning. See you at 10:30\n\n**Ivo Brandt:** We close: in March.\n\n"
SPOKEN += "[0:05:00] **Mara Quill:** Agreed.\n"
CUES = [
    ("00:00:03", "Mara Quill", "Good morning."),
    ("00:00:03", "Mara Quill", "See you at 10:30"),
    ("00:00:03", "Ivo Brandt", "We close: in March."),
    ("00:05:00", "Mara Quill", "Agreed."),
]


def read(tmp_path, content, name="meeting.txt", is_meeting=True, **options):
    file, told = tmp_path / name, []
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return documents.read(file, is_meeting=is_meeting, tell=told.append, **options), told


def docx(body):
    packed = io.BytesIO()
    with zipfile.ZipFile(NOTES / "notes.docx") as model, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as made:
        for name in ("[Content_Types].xml", "_rels/.rels"):
            made.writestr(name, model.read(name))
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        made.writestr("word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return packed.getvalue()


@pytest.mark.parametrize(
    ("head", "cue"),
    [
        ("WEBVTT\n\n", "1\n{0}.000 --> {0}.900\n{1}: {2}\n\n"),
        ("\nWEBVTT\n\nNOTE by an app\n\n", "a/1-0\r\n{0}.000 --> {0}.900\r\n<v {1}>{2}</v>\r\n \r\n"),
        ("", "7\n{0},000 --> {0},900\n{1}: {2}\n\n"),
        ("", "[{1}] {0}\n{2}\n\n"),
        ("", "{0}\t{1}:\t{2}\n"),
        ("", "{0} From {1} to Everyone:\n\t{2}\n"),
        ("", "{0}.0 --> {0}.9\n{1}\n{2}\n"),
        ("", "{0} --> {0}\n{1}: {2}\n\n"),
        ("", "{1}   {0}\n{2}\n\n"),
        ("", "{0}\n\n{1}: {2}\n"),
        ("", "### {0}\n\n**{1}:** {2}\n\n"),
    ],
)
def test_each_export_gives_the_same_turns(tmp_path, head, cue):
    document, told = read(tmp_path, head + "".join(cue.format(*one) for one in CUES))
    assert document == (SPOKEN, ["Mara Quill", "Ivo Brandt"])
    assert told == []


@pytest.mark.parametrize("later", ["", "00:05:00\nAna: Next.\nBo: Yes.\n"])
def test_meet_gives_no_time_for_its_first_five_minutes(tmp_path, later):
    said = "Ana: A point.\nBo: A reply.\n" * 8
    document, _ = read(tmp_path, f"Sync\nAttendees\nAna, Bo\nTranscript\n{said}{later}Meeting ended after 00:06:12\n")
    assert document.speakers == ["Ana", "Bo"]
    assert document.body.count("**Bo:** A reply.") == 8


def test_two_speakers_in_one_subtitle_get_a_turn_each(tmp_path):
    document, _ = read(tmp_path, "1\n00:00:01,000 --> 00:00:03,000\n- Ana: Friday?\n- Bo: Yes.\n")
    assert document == ("[0:00:01] **Ana:** Friday?\n\n**Bo:** Yes.\n", ["Ana", "Bo"])


def test_the_closing_line_of_teams_is_not_speech(tmp_path):
    document, _ = read(tmp_path, "Ana   0:03\nHello.\nBo   0:09\nBye.\nAna stopped transcription\n")
    assert document.body.endswith("**Bo:** Bye.\n\nAna stopped transcription\n")


def test_devices_and_pronouns_are_not_participants():
    assert turns.speakers([turns.Cue(0, name, "Hi") for name in ("iPhone (2)", "Bo (he/him)", "Bo")]) == ["Bo"]


def test_teams_captions_keep_a_name_with_a_comma(tmp_path):
    document, _ = read(tmp_path, (NOTES / "teams.vtt").read_bytes())
    assert document.speakers == ["Dana Whitlock", "森川 直人", "Raman, Priya"]
    assert "where are we on the index corruption?\n\n**森川 直人:** ミナト物流" in document.body


@pytest.mark.parametrize(
    "text",
    [
        "Agenda\nIntro   10:00\nwho is who\nBudget   10:30\nthe numbers\nLunch   12:00\nnoodles\n",
        "12:00:01 ERROR: disk full\n12:00:02 ERROR: disk full\n",
        "Dana: we ship.\nRen: agreed.\nDana: good.\n",
        "10:00:00\nThe outage began.\n10:05:00\nIt ended.\n",
    ],
)
def test_notes_that_mention_times_stay_as_typed(tmp_path, text):
    assert read(tmp_path, text) == ((text, []), [])


def test_damaged_captions_lose_no_word(tmp_path):
    gap = "WEBVTT\n\n00:01.000 --> 00:02.000\nif a < b\n\nand c > d &amp; e\n"
    assert read(tmp_path, gap)[0].body == "[0:00:01] if a \\< b and c > d & e\n"
    broken = gap + "\n00:0x --> 00:04.000\nlast words\n"
    document, told = read(tmp_path, broken)
    assert document.body == broken
    assert "saved as it is" in told[0]


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(["Ana", "森川", "Bo Li"]), st.text("ab*_[#語 :", min_size=1).filter(str.strip)))
)
def test_every_spoken_word_is_kept_in_order(said):
    text = "WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n<v {who}>{words}</v>\n\n" for who, words in said)
    body = turns.to_markdown(captions.read(text)).replace("[0:00:01]", "")
    for who in ("Ana", "森川", "Bo Li"):
        body = body.replace(f"**{who}:**", "")
    assert body.replace("\\", "").replace("\n", "").replace(" ", "") == "".join(w for _, w in said).replace(" ", "")


@pytest.mark.parametrize(
    ("name", "words", "codec"),
    [("notepad-utf16.txt", "the café opens at seven", "utf-16"), ("notepad-shift_jis.txt", "決定", "cp932")],
)
def test_text_from_notepad_is_read_and_its_encoding_named(tmp_path, name, words, codec):
    document, told = read(tmp_path, (NOTES / name).read_bytes())
    assert words in document.body
    assert told == [f"{tmp_path / 'meeting.txt'} was read as {codec}."]


@pytest.mark.parametrize(("text", "codec"), [("决定：三月关闭仓库。", "gbk"), ("Décidé : “café” à 7 h.", "cp1252")])
def test_other_code_pages_are_read(tmp_path, text, codec):
    assert read(tmp_path, text.encode(codec))[0].body == text


def test_an_encoding_can_be_given(tmp_path):
    assert read(tmp_path, "會議".encode("big5"), encoding="big5") == (("會議", []), [])
    with pytest.raises(BadInput, match="no encoding"):
        read(tmp_path, b"text", encoding="klingon")


@settings(max_examples=30)
@given(st.text("ab \n\x1b~{+é“ÿ語の😀\ufffd"))
def test_utf8_is_never_taken_for_something_else(text):
    assert text.encode().decode(encoding.detect(text.encode())) == text


def test_a_word_file_is_read_with_its_tracked_changes(tmp_path):
    inserted = (
        '<w:p><w:r><w:t xml:space="preserve">Open at </w:t></w:r><w:ins><w:r><w:t>seven</w:t></w:r></w:ins></w:p>'
    )
    assert read(tmp_path, docx(inserted), "a.docx")[0] == ("Open at seven\n", [])


def test_a_teams_word_file_is_a_transcript(tmp_path):
    turn = "<w:p><w:r><w:br/><w:t>{1}   {0}</w:t><w:br/><w:t>{2}</w:t></w:r></w:p>"
    heading = "<w:p><w:r><w:t>Depot 2026/04/01 10:00</w:t></w:r></w:p><w:p><w:r><w:t>5m 2s</w:t></w:r></w:p>"
    document, _ = read(tmp_path, docx(heading + "".join(turn.format(*one) for one in CUES)), "a.docx")
    assert document.body == "Depot 2026/04/01 10:00\n\n5m 2s\n\n" + SPOKEN


def test_a_damaged_word_file_and_a_zip_bomb_are_refused(tmp_path):
    with pytest.raises(BadInput, match="damaged"):
        read(tmp_path, (NOTES / "notes.docx").read_bytes()[:500], "a.docx")
    with pytest.raises(BadInput, match="unpacks to more than 32 MiB"):
        read(tmp_path, docx(" " * 33 * 2**20), "a.docx")
    with pytest.raises(BadInput, match="XML tags"):
        read(tmp_path, docx("<w:p/>" * 10**6), "a.docx")


def test_a_parser_is_stopped_at_either_cap():
    with pytest.raises(BadInput, match="more than 64 MiB"):
        capped.parse(bytearray, 2**30, memory_mib=64)
    with pytest.raises(BadInput, match="more than 0 seconds"):
        capped.parse(time.sleep, 60, seconds=0)
