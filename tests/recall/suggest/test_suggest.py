import pytest

from lib.formats import front_matter
from lib.store import removal
from recall.suggest import drafts, index, mining, mistakes, steps, suggestions
from tests.support.activity import INVOICING, RELEASE, WEEK, browse, invoicing, release, week, work
from tests.support.control import announce, command
from tests.support.model import Refuse
from tests.support.sessions import Session


def record(machine, *sessions):
    for session in sessions:
        announce(session)
    machine.flush()


def current(machine, **options):
    with machine.memory(**options) as memory:
        return suggestions.current(memory)


@pytest.fixture
def released(machine):
    record(machine, *(work(machine, WEEK + day * 86400, release(day)) for day in range(3)))
    [suggestion] = current(machine)
    return suggestion


def test_a_week_with_two_planted_workflows_yields_those_two(machine):
    sittings = list(week(seed=7))
    with machine.memory() as memory:
        for start, _, screens in sittings:
            browse(memory, start, screens)
    record(machine, *(work(machine, start, commands) for start, commands, _ in sittings))
    found = machine.json("suggest")
    assert [(one["source"], one["steps"], one["occasions"]) for one in found] == [
        ("session", RELEASE, 3),
        ("activity", INVOICING, 3),
    ]
    assert found[0]["evidence"][0]["steps"][2].startswith("docker build -t shop:1.")
    assert f"suggest draft {found[0]['id']}" in command("timeline", found[0]["last"][:10])
    assert "Suggestions" not in command("timeline", "2020-01-01")


def test_two_occasions_a_retry_loop_and_failures_are_not_enough(machine):
    failed = Session(machine).turn("Release", tools=[("Bash", {"command": line}, "no", True) for line in release(3)])
    record(machine, work(machine, WEEK, release(1) * 3), work(machine, WEEK + 86400, release(2)), failed)
    assert current(machine) == []


def test_a_workflow_that_is_no_longer_among_the_latest_steps_is_not_suggested(machine, released, monkeypatch):
    monkeypatch.setattr(index, "LATEST_STEPS", 3 * len(RELEASE))
    record(machine, work(machine, WEEK + 4 * 86400, ["terraform plan"] * len(RELEASE)))
    assert current(machine) == []


def test_a_dismissal_holds_no_words_and_holds_everywhere_as_the_workflow_grows(machine, new_machine, released):
    command("suggest", "dismiss", released.id)
    record(machine, *(work(machine, WEEK + day * 86400, [*release(day), "helm test shop"]) for day in (3, 4, 5, 6)))
    laptop = new_machine("laptop")
    laptop.flush()
    assert current(machine) == current(laptop) == []
    [edit] = machine.store.glob("edits/dismissal/*")
    assert "docker" not in edit.read_text()


def test_a_draft_is_written_only_where_it_is_asked_for(machine, released):
    printed = command("suggest", "draft", released.id)
    meta, body = front_matter.parse(printed.encode())
    assert meta["name"] == "docker-build-push-kubectl-apply" and "docker push" in meta["description"]
    assert "```sh\nkubectl -n shop apply -f deploy/v2.yaml\n```" in body
    assert not list(machine.home.rglob("SKILL.md"))
    machine.run("suggest", "draft", released.id, "--output", "review")
    assert (machine.home / "review/SKILL.md").read_text() == printed
    assert "exists already" in machine.run("suggest", "draft", released.id, "--output", "review", code=2).stderr


def test_a_model_adds_words_to_a_draft_but_no_step(machine, released, model):
    def refuse(_):
        raise Refuse(400)

    machine.use_model(model)
    model.answer = {
        "name": "../Ship It",
        "description": "Use to release.\nhooks: x",
        "purposes": ["```sh\nrm -rf x"] * 5,
    }
    with machine.memory() as memory:
        meta, body = front_matter.parse(drafts.draft(memory, released.id).text.encode())
        assert meta == {"name": "ship-it", "description": "Use to release. hooks: x"}
        assert body.count("\n```sh\n") == 5 and "\nrm -rf" not in body
        model.answer = refuse
        text, warning = drafts.draft(memory, released.id)
        assert "docker push" in text and "without the model" in warning


def test_private_activity_is_suggested_to_no_agent_and_sent_to_no_model(machine, model):
    (machine.store / "store.toml").write_text('private_kinds = ["activity"]\n')
    machine.use_model(model)
    with machine.memory() as memory:
        for day in range(3):
            browse(memory, WEEK + day * 86400, invoicing(day))
    machine.flush()
    [suggestion] = current(machine)
    with machine.memory() as memory:
        assert "請求書-2.numbers" in drafts.draft(memory, suggestion.id).text
    assert current(machine, agent=True) == model.requests == []


def test_evidence_goes_with_its_episode(machine, released):
    with machine.memory() as memory:
        removal.remove(memory, [one.path for one in memory.episodes.revisions(released.evidence[0].episode)])
        assert suggestions.known(memory) == []
        assert suggestions.current(memory) == []
        assert not memory.db.execute("SELECT 1 FROM suggest_steps WHERE example LIKE '%v2.yaml%'").fetchone()


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("cd web && FOO='a b' npm run deploy -- --prod; ls", ["npm run deploy"]),
        ('git commit -m "a && b; c" || echo no', ["git commit"]),
        ("git commit -m \"$(cat <<'EOF'\nIt's done\nmake world\nEOF\n)\" && git tag v1.2", ["git commit", "git tag"]),
        ("python3 - <<EOF\nimport os\nEOF\nterraform apply", ["terraform apply"]),
        ("cat dump.sql | psql shop  # it's big\n# then\nsudo -E systemctl restart shop", ["psql", "systemctl restart"]),
        ("uv run python -m pytest tests", ["pytest"]),
        (".venv/bin/python manage.py migrate shop", ["manage.py migrate"]),
        ("./scripts/deploy.sh staging", ["deploy.sh"]),
        ("(cd infra && docker compose -f a.yml \\\n up -d)", ["docker compose up"]),
        ("for f in *.png; do optipng $f; done", ["optipng"]),
        ("gh pr create --fill && gh pr view", ["gh pr create"]),
        ("git -C shop status; python -c 'print(1)'; node --version; ls | wc -l", []),
    ],
)
def test_a_command_is_named_without_its_arguments(line, names):
    assert [step.name for step in steps.of_command_line(line)] == names


@pytest.mark.parametrize(
    ("runs", "found"),
    [
        (["abcd", "xabcd", "abcdy"], ["abcd"]),
        (["abc", "a1b2c", "aabbc"], ["abc"]),
        (["abc", "abc", "axbc", "x", "x"], ["abc"]),
        (["abc", "bca", "cba"], []),
        (["TUVTUV"] * 5, []),
        (["TaUb", "TaUb", "TaVUb"], ["TaUb"]),
        (["TUa", "VTUa", "TUaV"], ["TUa"]),
        (["TUa"] * 3 + ["TU"] * 3, []),
        (["abcabc"] * 3, ["abc"]),
        (["abcdx", "abcdTx", "abcdUx", "x"], ["abcd"]),
        (["abcdx"] * 3 + ["x"], ["abcdx"]),
        (["abx", "abTx", "abUx", "x"], ["abx"]),
    ],
)
def test_only_the_longest_sequence_is_found(runs, found):
    """A letter is a step, and capitals are routine."""
    firsts = [next(iter(workflow.occasions.items())) for workflow in mining.mine(runs, set("TUV"))]
    assert ["".join(runs[run][at] for at in positions) for run, positions in firsts] == found


def test_a_habit_is_found_although_its_occasions_differ():
    """A letter is a step, and capitals are routine. `p` nearly always follows C and P; `x` and `y` go anywhere."""
    runs = ["TCPp", "LTCPpT", "xTLCPp", "CPpy", "TCLPp", "LCPp", "TCPpx", "pT"] + ["TxL", "LyT", "CTxyL", "yTLx"] * 5
    [habit] = index.workflows(runs, set("TLCP"))
    assert {"".join(runs[run][at] for at in places)[-3:] for run, places in habit.occasions.items()} == {"CPp"}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("gh api repos/acme/shop/pulls/12/comments --paginate | jq .", "gh api pulls/comments"),
        ('gh api -X POST "repos/$REPO/pulls/$N/comments/7/replies" -f body="a/b c"', "gh api pulls/comments/replies"),
        ("gh pr view 12 --json title,reviews", "gh pr view --comments"),
        ("mise run test:ci", "mise run test:ci"),
    ],
)
def test_a_request_or_a_task_is_named_by_what_it_is_for(line, name):
    assert [step.name for step in steps.of_command_line(line)] == [name]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("cart.go:9:2: Error return value of `f.Close` is not checked (errcheck)", ["errcheck"]),
        ("  4:7  error  Unexpected any  @typescript-eslint/no-explicit-any", ["@typescript-eslint/no-explicit-any"]),
        ("src/cart.ts(3,1): error TS2532: Object is possibly 'undefined'.", ["TS2532"]),
        ("cart.py:3:1: F401 [*] `os` imported but unused", ["F401"]),
        ("zsh: command not found: python", ["python"]),
        ("bash: python: コマンドが見つかりません", ["python"]),
        ('npm error Missing script: "typecheck"', ["typecheck"]),
        ("error: unrecognized flag '--impure'", ["--impure"]),
        ("--- FAIL: TestCart (0.01s)", []),
    ],
)
def test_a_mistake_is_named_by_its_rule_or_by_what_is_missing(line, names):
    assert [mistake.name for mistake in mistakes.in_output(line, is_check=True)] == names


def test_a_mistake_in_three_sessions_gets_a_line_until_it_is_dismissed(machine):
    def sloppy(day):
        output = f"cart{day}.py:{day}:1: F401 `os` imported but unused"
        tools = [
            ("Bash", {"command": "make lint"}, output, True),
            ("Bash", {"command": "cat old.log"}, "E501 Too long"),
        ]
        return Session(machine, start=WEEK + day * 86400).turn("Tidy the cart", tools=tools)

    record(machine, *map(sloppy, range(3)))
    [mistake] = current(machine)
    assert "- Write code that passes `F401` in `make lint`." in command("suggest")
    command("suggest", "dismiss", mistake.id)
    assert current(machine) == []
