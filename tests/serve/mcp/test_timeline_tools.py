import json

import pytest

from serve.mcp.server import build
from tests.support.timeline import record, set_store
from tests.support.tools import call, talk

READERS = {
    "mem_list_types",
    "mem_type_info",
    "mem_query",
    "mem_recall",
    "mem_buckets",
    "mem_summarize_status",
    "mem_summaries",
}
WRITERS = {"mem_type_create", "mem_truncate", "mem_type_delete", "mem_append", "mem_summarize"}
MARCH = {"from": "2026-03-01", "to": "2026-03-31"}


def offered(**flags):
    return {tool.name: tool for tool in talk(build(**flags), lambda client: client.list_tools()).tools}


class Tools:
    def __init__(self, **flags):
        self.server = build(**flags)

    def text(self, tool, refused=False, **arguments):
        return call(self.server, tool, fails=refused, **arguments)

    def __call__(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))


@pytest.fixture
def tools(machine):
    return Tools(timeline=True, write=True)


def test_tools_are_offered_by_flag_and_annotated_truthfully(machine):
    default, reading, writing = offered(), offered(timeline=True), offered(timeline=True, write=True)
    assert len(default["timeline"].model_dump_json(exclude_none=True, by_alias=True)) <= 600
    assert set(reading) - set(default) == READERS
    assert set(writing) - set(reading) == WRITERS
    assert all(tool.annotations.read_only_hint for tool in reading.values())
    assert {name for name, tool in writing.items() if not tool.annotations.read_only_hint} == WRITERS | {"mem_recall"}
    assert {name for name, tool in writing.items() if tool.annotations.destructive_hint} == {
        "mem_truncate",
        "mem_type_delete",
    }
    assert {"type", "from", "to", "limit", "tag"} <= set(reading["mem_query"].input_schema["properties"])


def test_a_series_is_created_filled_read_emptied_and_deleted(tools):
    name = {"type": "proj/decisions"}
    tools("mem_type_create", **name, levels=["day", "week"], schema={"type": "object", "required": ["n"]})
    for n in (1, 2, 9):
        tools(
            "mem_append", **name, payload={"n": n, "text": "決定"}, tags={"odd": str(n % 2)}, at=f"2026-03-0{n}T09:00Z"
        )
    assert "does not fit" in tools.text("mem_append", refused=True, **name, payload={})

    def numbers(**arguments):
        return [entry["payload"]["n"] for entry in tools("mem_query", **name, **arguments)["entries"]]

    assert numbers(tag="odd=1") == [1, 9]
    assert numbers(**{"from": "2026-03-02", "to": "2026-03-09T09:00Z"}) == [2]
    assert numbers(limit=1, newest_first=True) == [9]
    weeks = tools("mem_buckets", **name, granularity="week")["buckets"]
    assert [(week["period"], week["count"]) for week in weeks] == [("2026-W09", 1), ("2026-W10", 1), ("2026-W11", 1)]
    days = tools("mem_recall", **name, **MARCH)["buckets"]
    assert [[entry["payload"]["n"] for entry in day["entries"]] for day in days] == [[1], [2], [9]]
    assert "not read by 1h" in tools.text("mem_buckets", refused=True, **name, granularity="1h")
    assert "not empty" in tools.text("mem_type_delete", refused=True, **name)
    assert "built-in" in tools.text("mem_truncate", refused=True, type="session")
    assert (tools("mem_truncate", **name)["removed"], numbers()) == (3, [])
    assert tools("mem_type_info", **name)["count"] == 0
    tools("mem_type_delete", **name)
    assert name["type"] not in [known["name"] for known in tools("mem_list_types")["types"]]


def test_answers_stay_json_when_paged_cut_or_redacted(tools):
    secret = {"password": "correct-horse-battery-9", "note": 'ran with "token=abcdef0123456789abcdef"\nthen left'}
    secret["db"] = {"password": 48151623, "log": "up\nPASS=correct-horse"}
    for payload in [*(["あ" * 9000] * 4), {"log": "x\\" * 50_000}, secret]:
        tools("mem_append", type="worklog", payload=payload)
    entries, offset = [], 0
    while offset is not None:
        page = tools("mem_query", type="worklog", offset=offset)
        entries, offset = entries + page["entries"], page["next_offset"]
    assert [entry.get("truncated", False) for entry in entries] == [False] * 4 + [True, False]
    assert "correct-horse" not in str(entries) and "abcdef0123" not in str(entries[-1])
    assert "48151623" not in str(entries[-1])


def test_a_summary_job_returns_at_once_and_is_followed_by_its_id(machine, model, tools):
    with machine.memory() as memory:
        entry = record(memory, "2026-03-02 09:00", "Chose WAL", type="note")
    assert "needs a model" in tools.text("mem_summarize", refused=True, **MARCH)
    machine.use_model(model)
    model.answer = {"overview": "A quiet month.", "decisions": [{"text": "WAL", "sources": [1]}]}
    job = tools("mem_summarize", **{"from": "2026-03-15"}, granularity="month")
    assert (job["status"], job["period"], model.calls) == ("queued", "2026-03", [])
    machine.flush()
    done = tools("mem_summarize_status", job_id=job["job_id"])
    assert (done["status"], done["summary"]["decisions"]) == ("done", [{"text": "WAL", "sources": [entry]}])
    assert tools("mem_summaries", **MARCH)["summaries"] == [done["summary"]]
    assert [bucket["summary"] for bucket in tools("mem_buckets", granularity="month")["buckets"]] == ["fresh"]


def test_only_a_writing_server_summarizes_on_a_miss(machine, model, tools):
    machine.use_model(model)
    model.answer = {"overview": "A day."}
    with machine.memory() as memory:
        for day in range(1, 7):
            record(memory, f"2026-03-0{day} 09:00", "work")
    asked, reader = {"type": "worklog", "mode": "summary"}, Tools(timeline=True)
    assert "--write" in reader.text("mem_recall", refused=True, **asked, summarize_on_miss=True)
    assert [bucket["summary"] for bucket in reader("mem_recall", **asked, **MARCH)["buckets"]] == [None] * 6
    assert not model.calls
    made = tools("mem_recall", **asked, summarize_on_miss=True)["buckets"]
    assert [bucket["summary"] and bucket["summary"]["overview"] for bucket in made] == ["A day."] * 5 + [None]


def test_no_tool_tells_of_a_private_kind(machine, tools):
    set_store(machine, private_kinds=["diary"])
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "Felt low", kind="diary")
    assert (
        tools("mem_query")["entries"]
        == tools("mem_buckets")["buckets"]
        == tools("mem_recall", type="diary")["buckets"]
        == []
    )
    assert "Nothing is recorded" in tools.text("timeline", period="2026")


def test_the_default_tool_tells_of_a_day_and_gives_the_standup(machine):
    with machine.memory() as memory:
        entry = record(memory, "2026-03-02 09:00", "Planned the rollout", kind="minutes")

    for period in ("2026-03-02", "standup"):
        answer = call(build(), "timeline", period=period)
        assert "Planned the rollout" in answer and entry in answer
