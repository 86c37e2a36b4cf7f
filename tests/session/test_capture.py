import json
import shutil
import time

import httpx
import pytest
import zstandard

from lib.errors import BadInput
from lib.formats import segments
from lib.places import ROOT
from session.summary import regenerate
from tests.support.machine import DATA
from tests.support.model import Refuse
from tests.support.sessions import Session, import_past

RECORDED = DATA / "recorded"
SECRET = "sk-ant-" + "api03-" + "Zq7" * 12


def only(machine):
    (episode,) = machine.episodes("session").items()
    return episode[0], *episode[1]


def everything(machine):
    """Every byte that we wrote, snapshots unpacked."""
    files = [f for root in (machine.store, machine.home / ".local") for f in root.rglob("*") if f.is_file()]
    unpack = zstandard.ZstdDecompressor().decompressobj
    return b"".join(unpack().decompress(f.read_bytes()) if f.suffix == ".zst" else f.read_bytes() for f in files)


def refuse(status):
    def answer(call):
        raise Refuse(status, {"error": {"message": "upstream trouble"}})

    return answer


@pytest.fixture
def summarizing(machine, model):
    machine.use_model(model)
    return machine


def test_with_no_model_a_session_becomes_a_digest_of_what_code_can_know(machine):
    import_past(machine, RECORDED / "claude/projects/-home-dev-shop/11111111-1111-4111-8111-111111111111.jsonl")
    path, meta, body = only(machine)
    assert path.startswith("raw/session/2026-12-25/1701") and path.endswith("_11111111.md")
    assert (meta["summary"], meta["project"], meta["commits"]) == ("digest", "shop", ["f89145d"])
    assert (machine.store / meta["source_snapshot"]).exists()
    for expected in (
        "Fix the tax rounding bug",
        "なぜ四捨五入",
        "`CALLERS.md` — changed",
        "Round tax instead of truncating",
    ):
        assert expected in body
    assert "missing.py" not in body


def test_importing_twice_adds_nothing_and_spends_nothing(summarizing, model):
    first = import_past(summarizing, RECORDED / "claude", RECORDED / "codex")
    assert (first["recorded"], first["unreadable"]) == (8, 0)
    before = {file: file.read_bytes() for file in summarizing.store.glob("raw/**/*.*")}
    assert import_past(summarizing, RECORDED / "claude", RECORDED / "codex")["recorded"] == 0
    summarizing.flush()
    assert {file: file.read_bytes() for file in summarizing.store.glob("raw/**/*.*")} == before
    assert not model.calls
    (fork,) = (body for path, (_, body) in summarizing.episodes().items() if path.endswith("22222222.md"))
    assert "Decimal" in fork and "tax rounding" not in fork


def test_a_compressed_rollout_is_imported_under_a_legacy_locale_and_left_untouched(machine):
    source = next(file for file in sorted(RECORDED.glob("codex/**/*.jsonl")) if "UserMessage" in file.read_text())
    packed = machine.home / "記録" / f"{source.name}.zst"
    packed.parent.mkdir()
    packed.write_bytes(zstandard.compress(source.read_bytes().replace(b'"text":"', '"text":"税 '.encode())))
    before = packed.read_bytes(), packed.stat().st_mtime_ns
    counts = machine.json("import", packed.parent, env={"LC_ALL": "C", "PYTHONIOENCODING": "cp1252"})
    assert (counts["recorded"], counts["unknown_records"]) == (1, 0)
    assert "税 " in only(machine)[2] and (packed.read_bytes(), packed.stat().st_mtime_ns) == before


@pytest.mark.parametrize("folder", ["my [old] chats*", "Jose\u0301's #1 100%"])
def test_an_odd_folder_and_a_store_in_another_zone_change_nothing(machine, monkeypatch, folder):
    (machine.store / "store.toml").write_text('timezone = "Asia/Kathmandu"\n')
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(shutil.copytree(RECORDED / "claude", machine.home / folder)))
    for other in (machine.home / folder).glob("projects/*/[!1]*.jsonl"):
        other.unlink()
    import_past(machine)
    path, meta, body = only(machine)
    assert path.startswith("raw/session/2026-12-25/2246") and meta["started_at"].endswith("+05:45")
    assert "CALLERS.md" in body  # the subagent's work


def test_import_summarize_shows_the_size_and_takes_the_newest(summarizing, model):
    Session(summarizing, start=1e9).turn("older")
    Session(summarizing).turn("newer")
    assert "1 session(s): 1 model call(s)" in summarizing.run("import", "--summarize", "1", "--yes").stderr
    summarizing.flush()
    assert ["newer" in call.text for call in model.calls if call.wants("verdicts")] == [True]


def test_import_summarize_also_takes_what_was_imported_from_elsewhere(summarizing):
    elsewhere = Session(summarizing).turn("kept on a stick").file.rename(summarizing.home / "old.jsonl")
    assert summarizing.run("import", elsewhere).stderr == ""
    assert "Summarizing 1 session(s)" in summarizing.run("import", "--summarize", "5", "--yes").stderr


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
def test_a_transcript_that_was_saved_in_another_encoding_is_refused_by_name(machine, encoding):
    file = Session(machine).turn("Move the cut-off", "22時にしました").file
    text = file.read_text("utf-8")
    file.write_text(text, encoding)
    assert "not UTF-8" in machine.run("import", file, code=2).stderr
    assert not import_past(machine)["recorded"] and not machine.episodes()
    file.write_bytes(text.encode() + "途中".encode()[:-1])
    assert import_past(machine, file) == {"recorded": 1} and "22時にしました" in only(machine)[2]


def test_a_file_that_is_no_transcript_is_named(machine):
    (machine.home / "odd.jsonl").write_text('{"kind": "unheard of"}\n' * 50)
    assert "odd.jsonl" in machine.run("import", "odd.jsonl", code=2).stderr
    with pytest.raises(BadInput, match="does not exist"):
        import_past(machine, machine.home / "nothing")


def test_a_report_has_the_models_words_and_the_codes_facts(summarizing, model):
    (summarizing.store / "store.toml").write_text('language = "ja"\ntimezone = "Asia/Tokyo"\n')
    model.answer = {
        "title": '丸め: "四捨五入" 🎉',
        "overview": "税額を直した。",
        "done": ["`int()` を `round()` に変えた"],
        "decisions": [{"what": "四捨五入にする", "reason": "1円ずれる", "evidence": ""}],
        "open_threads": ["Decimal にする"],
        "files": [{"path": "/src/shop/cart.py", "note": "丸め"}, {"path": "invented.py", "note": "no"}],
        "notes": ["# [x](http://example.com) <img src=x>"],
    }
    Session(summarizing, start=1_780_000_000).turn(
        "直して", tools=[("Edit", {"file_path": "/src/shop/cart.py"})]
    ).record()
    path, meta, body = only(summarizing)
    assert path.startswith("raw/session/2026-05-29/052641_")
    assert (meta["title"], meta["started_at"]) == ('丸め: "四捨五入" 🎉', "2026-05-29T05:26:41+09:00")
    headings = [line[3:] for line in body.splitlines() if line.startswith("## ")]
    assert headings == [
        "概要",
        "やったこと",
        "判断・決定事項",
        "残課題・次アクション",
        "変更・参照した主なファイル",
        "備考",
    ]
    assert "  - **理由**: 1円ずれる\n" in body and "- `cart.py` — 丸め\n" in body and "invented" not in body
    assert r"- \# \[x\](http://example.com) \<img src=x>" in body
    assert not list(summarizing.store.glob("raw/session/*/*__r*"))


def test_a_growing_session_costs_only_its_new_turns_and_an_unchanged_one_nothing(summarizing, model):
    def summaries():
        return [call.text for call in model.calls if call.wants("verdicts")]

    session = Session(summarizing).turn("first request")
    model.answer = {"done": ["took 52 minutes"], "open_threads": ["add an alert"]}
    session.record()
    session.record("SessionEnd")
    assert len(summaries()) == 1

    def resolve(call):
        known = [line.split()[0] for line in call.text.splitlines() if "thread: add an alert" in line]
        return {"done": ["alert added"], "verdicts": [{"id": key, "action": "resolve"} for key in [*known, "made-up"]]}

    model.answer = resolve
    session.turn("second request", at=session.now + 86400).record()
    assert len(summaries()) == 2 and "first request" not in summaries()[1]
    path, meta, body = only(summarizing)
    assert "52 minutes" in body and "alert added" in body and "add an alert" not in body
    assert len(meta["worked"]) == 2 and meta["supersedes"] == path.replace(".md", "__r1.md")
    with summarizing.memory() as memory:
        assert len(segments.of(memory.db, memory.resolve(session.id))[1].summary.verdicts) == 1


def test_a_turn_that_grows_after_its_summary_is_continued(summarizing, model):
    session = Session(summarizing).turn("start", "half way")
    session.record()
    session.write("assistant", [{"type": "text", "text": "the late ending"}])
    session.record()
    last = [call.text for call in model.calls if call.wants("verdicts")][-1]
    assert "the late ending" in last and "half way" not in last


def test_the_digest_stands_while_the_model_fails_and_retry_revives_the_dead_letter(summarizing, model):
    model.answer = refuse(500)
    Session(summarizing).turn("fix it").record()
    for _ in range(5):
        summarizing.flush()
    assert len([call for call in model.calls if call.wants("verdicts")]) == 5
    assert only(summarizing)[1]["summary"] == "digest" and "upstream" not in only(summarizing)[2]
    model.answer = {"title": "Fixed"}
    assert "Queued 1 dead letter" in summarizing.run("retry").stdout
    summarizing.flush()
    assert only(summarizing)[1]["title"] == "Fixed"


def test_a_report_outlasts_a_later_failure(summarizing, model):
    session = Session(summarizing).turn("one")
    session.record()
    before = only(summarizing)
    model.answer = "I cannot do that."
    session.turn("two").record()
    assert only(summarizing) == before


def test_an_expired_login_pauses_the_queue_without_using_tries_and_session_start_says_so(summarizing, model):
    model.answer = refuse(401)
    sessions = [Session(summarizing).turn(f"task {n}") for n in range(3)]
    for session in sessions:
        session.hook()
    summarizing.flush()
    assert len(model.calls) == 1 and len(summarizing.episodes("session")) == 3
    with summarizing.memory() as memory:
        assert {job.tries for job in memory.queue.all()} == {0}
    assert json.loads(sessions[0].hook("SessionStart").stdout)["systemMessage"].startswith("episodic: ")
    model.answer = {}
    summarizing.flush()
    assert sessions[0].hook("SessionStart").stdout == ""
    assert {meta["summary"] for meta, _ in summarizing.episodes("session").values()} == {"model"}


def test_turning_the_model_off_ends_the_complaint_about_its_login(summarizing, model):
    model.answer = refuse(401)
    (session := Session(summarizing).turn("one")).record()
    summarizing.configure(backend="none")
    summarizing.flush()
    assert session.hook("SessionStart").stdout == ""


def test_a_long_time_offline_makes_no_dead_letter(summarizing, monkeypatch):
    def no_network(*_, **__):
        raise httpx.ConnectError("Temporary failure in name resolution")

    summarizing.configure(base_url="https://models.example/v1")
    with monkeypatch.context() as offline:
        offline.setattr(httpx.Client, "post", no_network)
        Session(summarizing).turn("on a plane").hook()
        assert "no connection" in summarizing.flush()[0]
    with summarizing.memory() as memory:
        assert {(job.state, job.tries) for job in memory.queue.all()} == {("waiting", 0)}
    assert only(summarizing)[1]["summary"] == "digest"


@pytest.mark.parametrize(
    ("program", "level", "count"), [("osascript", "all", 2), ("notify-send", "failure", 1), ("osascript", "none", 0)]
)
def test_a_report_and_a_dead_letter_reach_the_desktop_as_the_level_allows(summarizing, model, program, level, count):
    notices = summarizing.home / "notices"
    (summarizing.home / program).write_text(f'#!/bin/sh\nfor last; do :; done\necho "$last" >>"{notices}"\n')
    (summarizing.home / program).chmod(0o755)
    notices.touch()
    summarizing.configure(notification_level=level)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(summarizing.home))
        model.answer = {"title": '-e "$(date)"'}
        (session := Session(summarizing).turn("one")).record()
        model.answer = refuse(500)
        session.turn("two").hook()
        for _ in range(5):
            summarizing.flush()
    every = ['shop — -e "$(date)"', "A session.summarize job failed for good; see `episodic status`."]
    assert notices.read_text().splitlines() == every[2 - count :]


def test_the_daily_limit_goes_to_ended_sessions_first(summarizing, model):
    summarizing.configure(daily_call_limit=1)
    Session(summarizing).turn("still live").hook("Stop")
    Session(summarizing).turn("all over").record("SessionEnd")
    assert ["all over" in call.text for call in model.calls] == [True]
    assert sorted(meta["summary"] for meta, _ in summarizing.episodes().values()) == ["digest", "model"]


def test_a_delayed_summary_does_not_need_the_transcript(summarizing, model):
    model.answer = refuse(500)
    session = Session(summarizing).turn("remember the quince")
    session.record()
    session.file.unlink()
    model.answer = {"title": "Quince"}
    summarizing.flush()
    assert only(summarizing)[1]["title"] == "Quince"


def test_any_transcript_fits_a_bounded_number_of_calls_and_says_what_was_left_out(summarizing, model):
    summarizing.configure(context_tokens=4096)
    session = Session(summarizing)
    for number in range(120):
        session.turn(f"request {number} " + "word " * 200, "answer " * 200)
    session.record()
    calls = [call for call in model.calls if call.wants("verdicts")]
    assert 1 < len(calls) <= 8 and max(len(json.dumps(call.body["messages"])) for call in calls) < 3 * 4096
    assert all("fits this schema" in call.body["messages"][0]["content"] for call in calls)
    assert "request 119" in calls[-1].text and "left out" in only(summarizing)[2]


def test_secrets_and_private_spans_reach_nothing(summarizing, model):
    model.answer = {"overview": f"echoed {SECRET}"}
    tools = [("Bash", {"command": f"export KEY={SECRET}"}, f"Error: bad key {SECRET}", True)]
    session = Session(summarizing).turn(f"鍵は{SECRET}です <private>my salary</private>", tools=tools)
    session.hook("UserPromptSubmit", prompt=f"{SECRET} <private>my salary</private>")
    session.record()
    for words in (SECRET, "my salary"):
        assert words not in json.dumps(model.requests) and words.encode() not in everything(summarizing)


def test_work_done_after_the_share_returns_joins_the_staged_session(machine):
    session = Session(machine).turn("while away")
    machine.unplug()
    session.record()
    staged = sorted(file.name.partition("__")[2] for file in machine.staging.rglob("*.*"))
    assert staged == ["staged.jsonl.zst", "staged.md"] and not machine.store.exists()
    machine.plug_in()
    session.turn("after the return").record()
    assert "while away" in only(machine)[2] and "after the return" in only(machine)[2]
    assert len(list(machine.store.glob("raw/session-source/*/*"))) == 1


def test_a_bad_byte_or_half_an_emoji_costs_only_itself(machine):
    session = Session(machine).turn("caf@@ and HALF", "fine")
    session.file.write_bytes(session.file.read_bytes().replace(b"@@", b"\xe9").replace(b"HALF", rb"\ud83d") + b'{"ty')
    session.record()
    assert "caf\ufffd and" in only(machine)[2]


def test_retry_regenerates_at_once_even_from_the_snapshot(summarizing, model):
    session = Session(summarizing).turn("again")
    session.record()
    for title in ("Second", "Third"):
        model.answer = {"title": title}
        printed = summarizing.call(ROOT / "session/hook.py", input=session.payload(source="retry")).stdout
        path, meta, _ = only(summarizing)
        assert (printed.strip(), meta["title"], len(meta["segments"])) == (str(summarizing.store / path), title, 1)
        session.file.unlink(missing_ok=True)


def test_the_sweep_finds_what_grew_since_installation_and_leaves_the_past(machine):
    Session(machine).turn("long ago")
    time.sleep(0.02)
    machine.flush()
    assert not machine.episodes()
    time.sleep(0.02)
    shutil.copytree(RECORDED / "codex", machine.home / ".codex", copy_function=shutil.copy)
    machine.flush()
    assert {meta["agent"] for meta, _ in machine.episodes().values()} == {"codex"}
    assert len({path[-11:] for path in machine.episodes()}) == 4


def test_a_predecessors_report_is_left_alone_until_its_session_grows(summarizing):
    shutil.copytree(DATA / "predecessor-store/memory", summarizing.store, dirs_exist_ok=True)
    path = "raw/session/2026-05-13/141000_ac54dda1_b84e07d2.md"
    before = (summarizing.store / path).read_bytes()
    session = Session(summarizing, start=1_778_649_000)
    session.id = "b84e07d2-91ac-4f35-8c60-2d5a9e1f7b43"
    session.file = session.file.with_name(f"{session.id}.jsonl")
    summarizing.flush()
    session.turn("old").record()
    assert (summarizing.store / path).read_bytes() == before
    session.turn("resumed", at=time.time()).record()
    assert summarizing.episodes()[path][0]["supersedes"] == path.replace(".md", "__r1.md")


def test_with_snapshots_off_none_is_kept_and_a_retry_reads_the_transcript(summarizing, model):
    summarizing.configure(snapshots=False)
    (session := Session(summarizing).turn("no copy")).record()
    model.answer = {"title": "Again"}
    with summarizing.memory() as memory:
        regenerate.request(memory, {"session_id": session.id})
    summarizing.flush()
    assert only(summarizing)[1]["title"] == "Again" and not list(summarizing.store.rglob("*.zst"))


def test_private_sessions_reach_no_model(summarizing, model):
    (summarizing.store / "store.toml").write_text('private_kinds = ["session"]\n')
    Session(summarizing).turn("mine").record()
    assert only(summarizing)[1]["summary"] == "digest" and not model.requests


def test_a_diary_dictated_to_the_skill_is_in_the_diary_alone(summarizing, model):
    words = "I cried in the car park after the review"
    save = ("Bash", {"command": f"episodic diary <<'EOF'\n{words}\nEOF"}, "/store/raw/diary/2026-01-01/100000_i.md")
    invoke = "<command-name>/episodic:episodic-recording</command-name><command-args>diary</command-args>"
    alone, mixed = Session(summarizing), Session(summarizing).turn("fix the parser")
    for session in (alone, mixed):
        session.turn(invoke, "What happened today?").turn(words, f"Saved: {words}", tools=[save]).record()
    assert only(summarizing)[1]["session_id"] == mixed.id
    assert b"car park" not in everything(summarizing) and "car park" not in json.dumps(model.requests)
