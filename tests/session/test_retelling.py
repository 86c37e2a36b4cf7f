import pytest

from session import shell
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
