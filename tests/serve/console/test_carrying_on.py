"""The list of hints, and the commands for carrying on a session."""

import html

from recall.hints import choosing
from tests.serve.console.test_pages import open_console
from tests.support.lessons import lesson, remove, teach
from tests.support.sessions import Session, import_past, make_repository


def test_the_overview_leads_to_the_hints_and_a_removed_one_keeps_no_words(machine):
    machine.configure(hints=["error"])
    teach(machine, "a", 0, {"knowledge": [lesson("`undefined: chargeCard token` needs a <b>key</b>.", "gotcha")]})
    machine.flush()
    asked = {"hook_event_name": "PostToolUse", "session_id": "b", "cwd": str(make_repository(machine.home / "shop"))}
    ran = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "undefined: chargeCard token"}
    with machine.memory() as memory:
        choosing.hint(memory, asked | ran)
    console = open_console(machine)
    assert '/hints">Hints</a>' in console.get("/").text
    assert "needs a &lt;b&gt;key" in console.get("/hints").text
    remove(machine, "a")
    assert "chargeCard" not in console.get("/hints").text
    assert "No longer in the memory" in console.get("/hints").text


def test_show_and_the_console_give_the_resume_command(machine):
    shop = make_repository(machine.home / "my shop")
    session = Session(machine, shop).turn("Add refunds")
    import_past(machine, session.file)
    shown = machine.json("show", session.id)
    assert shown["resume"] == f"cd '{shop}' && claude --resume {session.id}"
    assert shown["resume"] in html.unescape(open_console(machine).get(f"/episodes/{shown['id']}").text)
