"""What a handoff says, and which session it takes. All sessions are invented."""

import pytest

from lib.errors import BadInput
from recall.handoff import finding, parts, text
from session import resuming
from tests.support.control import forget
from tests.support.sessions import Session, git, import_past, make_repository

GOAL = "Add refunds to the payment service"


@pytest.fixture
def shop(machine):
    return make_repository(machine.home / "shop", "https://example.com/acme/shop.git")


def handoff(machine, folder, agent=""):
    with machine.memory() as memory:
        finding.catch_up(memory)
        return parts.collect(memory, finding.latest(memory, str(folder), agent))


def write(file):
    file.write_text("code")
    return "Write", {"file_path": str(file), "content": "code"}


@pytest.fixture
def work(machine, shop):
    session = Session(machine, shop).turn(GOAL, "Refunds are in.", [write(shop / "refund.py")])
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Add refunds")
    tools = [
        ("Bash", {"command": "git commit -m 'Add refunds'"}, "[main 1234abc] Add refunds"),
        ("Bash", {"command": "pip install stripe"}, "ERROR: no network", True),
        ("Bash", {"command": "cd . && pytest -q 2>&1 | tail -3"}, "FAILED test_partial\n1 failed"),
        write(shop / "partial.py"),
    ]
    session.turn("Don't round; the password=hunter2hunter2 is for staging", "Understood.", tools)
    session.write("user", "Now make partial refunds pass")
    return session


def test_a_handoff_has_every_part_though_the_session_is_not_recorded_yet(machine, shop, work):
    found = handoff(machine, shop)
    assert found.goal == GOAL
    assert found.instructions[0].startswith("Don't round")
    assert "Refunds are in." in found.done
    assert found.commits == ["1234abc Add refunds"]
    assert found.failed == ["`pip install stripe`: ERROR: no network"]
    assert [(one.path, one.state) for one in found.files] == [("refund.py", "committed"), ("partial.py", "uncommitted")]
    assert [(one.command, one.passed, one.edited_since) for one in found.checks] == [("pytest -q", False, True)]
    assert found.next[0] == "Not finished, so start here: Now make partial refunds pass"
    assert "hunter2" not in text.write(found)


def test_another_machine_hands_off_from_the_snapshot_and_summary(machine, new_machine, model, shop, work):
    machine.use_model(model)
    model.answer = {"title": "Refunds", "done": ["Full refunds work."], "open_threads": ["Partial refunds fail."]}
    work.record("SessionEnd")
    assert handoff(machine, shop).resume == f"cd {shop} && claude --resume {work.id}"
    work.file.unlink()
    laptop = new_machine("laptop")
    found = handoff(laptop, make_repository(laptop.home / "clone", "git@example.com:acme/shop"))
    assert found.goal == GOAL
    assert found.done == ["Full refunds work."]
    assert found.next[-1] == "Open: Partial refunds fail."
    assert "may be only on the other machine: partial.py" in text.write(found)
    with laptop.memory() as memory:
        assert resuming.command(memory.resolve(work.id)) == ""


def test_the_latest_session_is_of_this_project_and_branch_and_not_the_one_that_asks(machine, shop, work, monkeypatch):
    import_past(machine, work.file)
    Session(machine, make_repository(machine.home / "blog"), work.now + 10).turn("Write the post about the launch")
    asking = Session(machine, shop, work.now + 20).turn("Continue what the other agent was doing")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", asking.id)
    assert handoff(machine, shop).goal == GOAL
    with pytest.raises(BadInput, match="No earlier codex session"):
        handoff(machine, shop, "codex")
    git(shop, "checkout", "-b", "other")
    with pytest.raises(BadInput, match="takes one on main"):
        handoff(machine, shop)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_later_session_that_names_no_branch_is_taken(machine, shop, work, is_recorded):
    later = Session(machine, shop, work.now + 10).turn("Round the refunds down", "Done.")
    later.file.write_text(later.file.read_text().replace('"gitBranch"', '"other"'))
    import_past(machine, work.file, *[later.file] * is_recorded)
    assert handoff(machine, shop).goal == "Round the refunds down"


def test_a_session_with_every_turn_forgotten_is_not_offered(machine, shop, work):
    forget(machine, everything=True)
    with pytest.raises(BadInput, match="give an id from `episodic recent`"):
        handoff(machine, shop)


def test_an_excluded_folder_is_not_handed_off(machine, shop, work):
    (shop / ".episodic-ignore").touch()
    with pytest.raises(BadInput):
        handoff(machine, shop)


def test_a_long_session_fits_and_keeps_an_early_correction(machine, shop):
    session = Session(machine, shop).turn(GOAL * 50).turn("金額は丸めないでください")
    for number in range(60):
        session.turn(
            f"Step {number}. " + "Go on with the next part. " * 20, "報告" * 400, [write(shop / f"{number}.py")]
        )
    page = text.write(handoff(machine, shop))
    assert 3000 < len(page) < 4000
    assert "金額は丸めないでください" in page
    assert "Step 59" in page


def test_a_handoff_is_not_recorded_again_but_its_goal_reaches_the_next_one(machine, shop, work):
    second = Session(machine, shop, work.now + 10).turn(text.write(handoff(machine, shop)) + "\n\nCarry on.", "Mended.")
    import_past(machine, second.file)
    with machine.memory() as memory:
        assert "refund" not in str(finding.named(memory, second.id).events).lower()
    assert handoff(machine, shop).goal == GOAL


@pytest.mark.parametrize(
    ("said", "given"),
    [
        ("Pass **kwargs on, and cap it at 2**20", "Pass **kwargs on, and cap it at 2**20"),
        ('Removed **`sync()`** and **"Stock"**', 'Removed `sync()` and "Stock"'),
    ],
)
def test_bold_marks_go_in_pairs_and_code_keeps_its_stars(said, given):
    assert parts._short(said) == given
