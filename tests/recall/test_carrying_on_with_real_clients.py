"""Handoffs and hints with the real Claude Code and Codex. Only the model is a mock."""

import json

from lib import launcher
from session.capture import snapshot
from tests.support.clients import install_clients
from tests.support.lessons import lesson, teach
from tests.support.model import wait_until
from tests.support.sessions import import_past, make_repository

REMOTE = "https://example.com/acme/shop.git"
FIX = "`relation orders_archive does not exist` is cured by `make shipwright`."
# It fails once the server is ready, and then again. A busy machine may miss the hook's deadline the first time.
FAILING = (
    'until [ -p "$HOME"/.local/state/episodic/hints/server.* ]; do sleep 0.1; done 2>/dev/null; '
    "printf 'Error: relation %s does not exist' orders_archive; exit 1"
)


def test_work_goes_from_claude_code_to_codex_on_another_machine_and_back(machine, new_machine, model):
    laptop = new_machine("laptop")
    shop, clone = make_repository(machine.home / "shop", REMOTE), make_repository(laptop.home / "clone", REMOTE)
    install_clients(machine, model)
    install_clients(laptop, model)
    write = {"tool": "Write", "input": {"file_path": str(shop / "hello.txt"), "content": "hi"}}
    model.script = {"Add a greeting": [[write], [{"text": "The farewell is still missing."}]]}
    machine.call("claude", "-p", "Add a greeting and a farewell to the shop", "--allowedTools", "Write", cwd=shop)
    import_past(machine, *machine.home.glob(".claude/projects/*/*.jsonl"))
    machine.flush()

    model.script = {"Carry on with this work": [[{"text": "The farewell is written."}]]}
    laptop.run("handoff", "--to", "codex", cwd=clone)
    sent = json.dumps(model.requests[-1]["input"])
    assert "The farewell is still missing." in sent
    assert "only on the other machine: hello.txt" in sent

    laptop.run("handoff", "--to", "claude", cwd=clone)
    sent = json.dumps(model.requests[-1]["messages"])
    assert "A record of work with codex" in sent
    assert "Add a greeting and a farewell to the shop" in sent
    assert "The farewell is written." in sent


def taught(machine, model, client, install):
    install_clients(machine, model)
    launcher.ensure(machine.places)
    machine.configure(hints=["error"])
    teach(machine, "a", 0, {"knowledge": [lesson(FIX, "fix")]})
    machine.flush()
    machine.call(client, "plugin", "marketplace", "add", launcher.tree(machine.places))
    machine.call(client, "plugin", install, "episodic@episodic")
    return make_repository(machine.home / "shop")


def assert_given_once_and_not_recorded(machine, sent):
    assert json.dumps(sent).count("make shipwright") == 1
    wait_until(lambda: not machine.processes())
    machine.flush()
    with machine.memory() as memory:
        [latest] = [episode for episode in memory.episodes.find(kinds=["session"]) if episode.title != "a"]
        kept = latest.body + str(list(snapshot.load(memory.episodes.snapshot(latest)).events()))
    assert "orders_archive" in kept
    assert "record of the past" not in kept


def test_lessons_reach_the_model_in_claude_code(machine, model):
    shop = taught(machine, model, "claude", "install")
    (shop / "check").write_text(FAILING)
    run = [{"tool": "Bash", "input": {"command": "sh check"}}]
    model.script = {"Mend it": [run, run, run, [{"text": "Done."}]]}
    machine.call("claude", "-p", "Mend it", "--allowedTools", "Bash", cwd=shop)
    assert_given_once_and_not_recorded(machine, model.requests[-1]["messages"])


def test_lessons_reach_the_model_in_codex(machine, model):
    shop = taught(machine, model, "codex", "add")
    (shop / "check").write_text(FAILING)
    run = [{"tool": "exec", "input": "text(await tools.exec_command({cmd: 'sh check', yield_time_ms: 30000}))"}]
    model.script = {"Mend it": [run, run, run, [{"text": "Done."}]]}
    machine.call("codex", "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", "Mend it", cwd=shop)
    assert_given_once_and_not_recorded(machine, model.requests[-1]["input"])
