import pytest

from session import shell
from session.capture.scrubbing import bounded
from session.events import Reply, ToolCall, ToolResult
from session.summary import retelling


def used(name, given, output="", *, failed=False, subagent=""):
    common = {"id": "", "at": 1, "call": f"{name}{given}", "subagent": subagent}
    return [ToolCall(name=name, input=given, **common), ToolResult(text=output, failed=failed, **common)]


def told(events):
    return "\n".join(line.text for line in retelling.lines(events, "/src/shop"))


def ran(command, output, failed=False):
    return told(used("Bash", {"command": command}, output, failed=failed))


def test_the_model_reads_a_commands_result_but_not_its_whole_output_or_a_file_that_it_shows():
    text = ran("make bench | tail -500", "warming up\n" * 499 + "p95 61 ms, 3 queries\n")
    assert "p95 61 ms, 3 queries" in text and text.count("warming up") == 1
    assert "3.1 GB" in ran("make profile", "peak: 3.1 GB\nsql: 371 s\ntotal: 412 s")
    assert "Lindenweg" not in ran("cd notes && cat address.txt", "Lindenweg 4\n")
    assert "raise KeyError" not in ran("sed -n 1,9p cart.py", "raise KeyError\n")


def test_an_error_is_found_in_the_middle_of_a_long_failure_or_of_a_log():
    output = "pulling image\n" * 90 + "KeyError: 'sku'\n" + "cleaning up\n" * 90
    assert "KeyError: 'sku'" in ran("act", output, failed=True) and "pulling" not in ran("act", output, failed=True)
    assert "KeyError: 'sku'" in ran("tail -200 app.log", output)


def test_of_a_subagent_the_model_reads_its_changes_and_its_report():
    def says(text):
        return Reply(id="", at=1, subagent="a", text=text)

    reads = used("Read", {"file_path": "/src/shop/a.py"}, subagent="a")
    writes = used("Write", {"file_path": "/src/shop/b.py"}, subagent="a")
    events = [says("Let me look."), *reads, *writes, says("It is the pooler.")]
    assert told(events) == "[subagent tool] Write b.py\n[subagent] It is the pooler."


def test_a_plan_is_read_to_its_end():
    assert "Redis was turned down" in told(used("ExitPlanMode", {"plan": "Step. " * 200 + "Redis was turned down"}))


def test_a_subagents_report_is_read_once_with_or_without_its_own_file():
    task = used("Task", {"prompt": "Look"}, "It is the pooler.\nagentId: a1 (for resuming)")
    own = Reply(id="", at=1, subagent="a", text="It is the pooler.")
    assert told(task).endswith("\n[subagent] It is the pooler.")
    assert told([task[0], own, task[1]]).count("pooler") == 1


def test_a_background_subagents_report_is_read_without_its_log_of_calls():
    def fetched(status, report):
        log = '[Tool: Read] {"file_path":"/src/shop/a.py"}\n' * 99
        output = f"<task_id>a1</task_id>\n\n<status>{status}</status>\n\n<output>\n{log}{report}\n</output>"
        return told(used("TaskOutput", {}, output))

    assert fetched("completed", "--- RESULT ---\nIt is the pooler.").endswith("{}\n[subagent] It is the pooler.")
    assert "[subagent]" not in fetched("running", "")


def test_a_compilers_message_is_read_though_it_does_not_say_error():
    output = "pay/cart.go:29:12: undefined: total\n" + "".join(f"ok shop/p{n}\n" for n in range(9))
    assert "undefined: total" in ran("make check", output, failed=True)
    assert "undefined: total" in ran("make check | head -50", output)


def test_the_clients_note_on_the_folder_is_not_taken_for_a_commands_result():
    assert ran("cd /tmp && make", "built\nShell cwd was reset to /src/shop").endswith("[tool output] built")


def test_what_a_web_fetch_found_is_read():
    assert "[web] The limit is 50" in told(used("WebFetch", {"url": "https://example.com"}, "The limit is 50"))


@pytest.mark.parametrize("start", ["panic: ", "thread 'main' panicked at src/main.rs:2:5:\n"])
def test_a_panics_message_survives_a_long_output(start):
    output = "ok\n" * 3000 + f"{start}index out of range\n" + "main.wrapError(0x1)\n" * 900
    events = [bounded(event, 4000) for event in used("Bash", {"command": "make test"}, output, failed=True)]
    assert "index out of range" in told(events)
    assert [bounded(event, 4000) for event in events] == events


def test_repeated_plans_to_do_updates_and_empty_lines_are_dropped():
    plan = "# Cache\n\nUse the disk.\n\nTest it."
    events = used("ExitPlanMode", {"plan": plan}) + used("TaskCreate", {"subject": "Chore"})
    text = told(events + used("ExitPlanMode", {"plan": f"{plan}\n\nExpire it."}))
    assert text.count("Use the disk.") == 1
    assert "Expire it." in text
    assert "Chore" not in text
    assert "\n\n" not in text


@pytest.mark.parametrize(
    ("command", "output", "made"),
    [
        ("git revert --no-edit 3fa91c2", '[main c41d9aa] Revert "Stream"', ["c41d9aa"]),
        ('git commit -qm "Add a job" && git log --oneline -2', "e90f3b1 Add a job\n77b0e4d Add", ["e90f3b1"]),
        ('git commit -qm "Add a job"; git log --oneline -1', "nothing to commit\n77b0e4d Older work", []),
        ("cat notes.txt", "[main c41d9aa] Quoted", []),
    ],
)
def test_a_commit_counts_only_if_the_command_made_it(command, output, made):
    assert list(shell.commits(command, output)) == made
