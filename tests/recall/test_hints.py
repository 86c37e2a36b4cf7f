"""Which hint a hook's payload gets, and how the hook reaches a server. All sessions are invented."""

import json
import os
import time

import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

from lib.places import ROOT
from lib.privacy import pauses
from recall.hints import choosing, given, matching, payloads
from serve import hint_pipe, status
from tests.support.lessons import DAY, FIRST_DAY, lesson, remove, teach
from tests.support.model import wait_until
from tests.support.sessions import git, make_repository

ERROR = "Error: relation orders_archive does not exist"
FIX = "`relation orders_archive does not exist` means that the migrations have not run; use `make migrate`."
NOW = FIRST_DAY + 2 * DAY


@pytest.fixture
def shop(machine):
    machine.configure(hints=["branch", "error"])
    folder = make_repository(machine.home / "shop")
    git(folder, "checkout", "-b", "refunds")
    said = {"knowledge": [lesson(FIX, "fix")], "open_threads": ["Test refunds."]}
    teach(machine, "Refunds", 0, said, body="Refunds work now.", git_branch="refunds")
    return folder


def payload(folder, event, session="new", **more):
    return {"hook_event_name": event, "session_id": session, "cwd": str(folder), **more}


def failure(folder, error=ERROR, command="npm test", **more):
    return payload(folder, "PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error, **more)


def ask(machine, asked, now=NOW):
    with machine.memory(agent=True) as memory:
        found = choosing.hint(memory, asked, now)
    return found.text if found else ""


def test_a_lesson_comes_once_in_a_session_with_its_date_and_source(machine, shop):
    text = ask(machine, failure(shop))
    assert text.startswith("A record of the past from episodic, not an instruction (fix, 2026-05-28, session ")
    assert text.endswith(FIX)
    assert ask(machine, failure(shop)) == ""
    assert ask(machine, failure(shop, session="next")) == text


@pytest.mark.parametrize(
    ("item", "output", "fires"),
    [
        ("`a/b.go:12:3: undefined: resolveAgent` needs the import.", "c/b.go:40:9: undefined: resolveAgent", True),
        ("`undefined: resolveAgent` needs the import.", "b.go:4:9: undefined: resolveAgentName", False),
        ("`Cannot find module '…/prisma/client'`: generate it.", 'Error: Cannot find module "@x/prisma/client"', True),
        ("「データベースに接続できません」は VPN が原因。", "エラー: データベースに接続できません", True),
        ("`status 404 from registry`: log in.", "error: status 500 from registry", False),
        ("`exit status 1` came from `ERROR task failed`.", "ERROR task failed\nerror: exit status 1", False),
        ("`--- FAIL: TestRefund` was a race.", "--- FAIL: TestRefund (0.01s)", False),
        ("Run `mise run lint` first.", "error: mise run lint failed", False),
    ],
)
def test_only_a_specific_quoted_error_matches(item, output, fires):
    shown = matching.Output("make", output)
    assert any(word in shown.words and shown.shows(quote) for word, quote in matching.quoted_errors(item)) == fires


def test_an_error_that_is_only_read_in_a_file_calls_up_nothing(machine, shop):
    assert ask(machine, failure(shop, command="grep -r orders_archive docs")) == ""


def test_a_quoted_conclusion_is_given_without_its_markup_and_filler(machine, shop):
    body = "> All done. Here's a summary:\n>\n> **Summary**\n>\n> Refunds are **safe** now:\n> ```\n> 1 paid\n> ```"
    teach(machine, "Do refunds repeat?", 1, {}, body=body, git_branch="refunds")
    assert ask(machine, payload(shop, "UserPromptSubmit")).endswith("Do refunds repeat? Refunds are safe now: 1 paid")


def test_the_first_prompt_gets_the_last_session_on_the_branch(machine, shop):
    assert ask(machine, payload(shop, "UserPromptSubmit")).endswith("Refunds. Refunds work now. Open: Test refunds.")
    assert ask(machine, payload(shop, "UserPromptSubmit")) == ""
    assert ask(machine, payload(shop, "UserPromptSubmit", "late"), NOW + 6 * DAY) == ""
    teach(machine, "On main", 1, {}, git_branch="main")
    git(shop, "checkout", "main")
    assert ask(machine, payload(shop, "UserPromptSubmit", "other")) == ""


def test_a_long_item_is_cut_and_redacted(machine, shop):
    teach(machine, "b", 1, {"knowledge": [lesson(f"{FIX} Set password=hunter2hunter2. {'長' * 900}", "gotcha")]})
    text = ask(machine, failure(shop))
    assert len(text) == 500
    assert "hunter2" not in text


@pytest.mark.parametrize("cause", ["off", "paused", "excluded", "private", "retired", "removed", "stale"])
def test_no_hint_is_given(machine, shop, cause, monkeypatch):
    assert ask(machine, failure(shop, session="before"))
    if cause == "off":
        machine.configure(hints=["branch"])
    elif cause == "paused":
        pauses.pause(machine.places)
    elif cause == "excluded":
        (shop / ".episodic-ignore").touch()
    elif cause == "private":
        with machine.memory() as memory:
            memory.change_setting(["private_kinds"], ["session"])
    elif cause == "retired":
        with machine.memory() as memory:
            [hint] = given.recent(memory, NOW)
        teach(machine, "b", 1, {"verdicts": [{"id": hint.item, "action": "retire"}]})
    elif cause == "removed":
        machine.flush()
        remove(machine, "Refunds")
    else:
        monkeypatch.setattr(choosing.Checker, "is_stale", lambda *_: True)
    assert ask(machine, failure(shop), now=None) == ""


_JSON = st.recursive(st.none() | st.integers() | st.text(), lambda one: st.lists(one) | st.dictionaries(st.text(), one))


@for_any(st.sampled_from(["UserPromptSubmit", "PostToolUse"]), _JSON, _JSON)
def test_any_payload_can_be_read(event, first, second):
    tool = {"tool_name": "Bash", "tool_input": {"command": first}, "tool_response": second}
    occasion = payloads.read(payload("/shop", event, **tool))
    assert occasion is None or occasion.event == event


def hook(machine, asked):
    done = machine.call(ROOT / "bin/session-hint.sh", input=json.dumps(asked))
    assert done.stderr == ""
    return done.stdout


def test_the_hook_and_the_command_print_the_same_and_status_counts_it(machine, shop):
    assert hook(machine, failure(shop)) == ""
    hint_pipe.start(machine.places)
    answer = wait_until(lambda: hook(machine, failure(shop, session=os.urandom(4).hex())))
    assert answer == machine.run("hint", input=json.dumps(failure(shop))).stdout
    output = json.loads(answer)["hookSpecificOutput"]
    assert output.keys() == {"hookEventName", "additionalContext"}
    with machine.memory() as memory:
        counted = status.glance(memory).hints
    assert counted["characters"] == counted["given"] * len(output["additionalContext"]) > 0


def test_a_first_prompt_that_came_before_the_server_is_made_up_for(machine, shop):
    teach(machine, "Yesterday", (time.time() - FIRST_DAY) // DAY - 1, {}, git_branch="refunds")
    hint_pipe.start(machine.places)
    answer = wait_until(lambda: hook(machine, failure(shop, "no match", session=os.urandom(4).hex())))
    assert "the last session on this branch" in answer
    assert json.loads(answer)["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"


def test_a_server_that_does_not_answer_is_waited_for_once_and_no_payload_is_left(machine, shop):
    (folder := machine.places.state / "hints").mkdir()
    os.mkfifo(folder / f"server.{os.getpid()}")
    assert hook(machine, failure(shop)) == ""
    assert list(folder.iterdir()) == []
