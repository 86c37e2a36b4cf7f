import json

import pytest

from lib import model as models
from lib.model import codex
from lib.model.call import OWN_CALL_MARK
from tests.support.clients import BIN
from tests.support.machine import DATA
from tests.support.model import Refuse

OUTCOMES = json.loads((DATA / "recorded/codex-exec-outcomes.json").read_text("utf-8"))
ANSWER = """open(args[args.index("-o") + 1], "w").write(json.dumps({"title": "ok"}))"""


def tools_offered(body):
    """Names, and the tools that the JavaScript isolate declares."""
    tools = [
        *body.get("tools", []),
        *(t for i in body["input"] if i.get("type") == "additional_tools" for t in i["tools"]),
    ]
    tools += [inner for tool in tools for inner in tool.get("tools", [])]
    declared = [line for tool in tools for line in tool.get("description", "").splitlines() if line.startswith("###")]
    return " ".join([*(tool.get("name") or tool["type"] for tool in tools), *declared])


def add_settings(machine, top, tables=""):
    file = machine.home / ".codex/config.toml"
    file.write_text(f"{top}\n{file.read_text()}\n{tables}")


def test_the_real_codex_answers_through_the_users_provider_with_no_shell_and_none_of_their_extras(user, machine, model):
    user.use_real("auto")
    started = machine.home / "started"
    add_settings(
        machine,
        f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{started}"]',
        f'a_later_setting = 1\n[mcp_servers.theirs]\ncommand = "touch"\nargs = ["{started}"]',
    )
    skill = machine.home / ".codex/skills/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Deploys.\n---\nTHE SKILL'S BODY")
    model.answer = lambda call: {"title": call.text.splitlines()[-1]}

    assert user.ask("Run $deploy in $HOME for $5") == "Run $deploy in $HOME for $5"

    (call,) = model.calls
    assert "apply_patch" in tools_offered(call.body)
    assert not [name for name in ("shell", "exec_command", "web", "spawn") if name in tools_offered(call.body)]
    sent = json.dumps(call.body)
    assert OWN_CALL_MARK in call.text and "Give it a title." in sent and "read-only" in sent
    assert "THE SKILL'S BODY" not in sent
    assert not started.exists() and not list(machine.home.glob(".codex/sessions/**/*.jsonl"))
    assert "your provider 'mock'" in user.get(models.account)


def test_model_effort_arguments_and_web_search_reach_the_real_codex(user, machine, model):
    user.use_real("codex")
    machine.configure(model="overruled", codex_args=["-c", "model_verbosity=high"])
    machine.env |= {"CODEX_RECORDING_MODEL": "gpt-5.5", "CODEX_RECORDING_EFFORT": "high"}
    user.ask(web_search=True)
    body = model.calls[0].body
    assert (body["model"], body["reasoning"]["effort"], body["text"]["verbosity"]) == ("gpt-5.5", "high", "high")
    assert "web_search" in tools_offered(body)


def test_the_real_codex_is_asked_again_without_what_it_does_not_know(user, model, monkeypatch):
    user.use_real("codex")
    monkeypatch.setattr(codex, "_FEATURES_OFF", (*codex._FEATURES_OFF, "gone_feature"))
    monkeypatch.setattr(codex, "_SETTINGS", (*codex._SETTINGS, "gone.setting=1"))
    assert user.ask() == "Rounding"
    assert len(model.calls) == user.calls == 1
    assert "exec_command" not in tools_offered(model.calls[0].body)


def test_a_providers_key_stays_off_the_command_line(user, machine):
    user.use_real("codex")
    file = machine.home / ".codex/config.toml"
    secrets = 'experimental_bearer_token = "hush-1"\nhttp_headers = {X-Team = "hush-2"}'
    file.write_text(file.read_text().replace('env_key = "MOCK_KEY"', secrets))
    user.use_stand_in("codex", f"assert 'hush' not in str(args)\nos.execv({str(BIN / 'codex')!r}, ['codex', *args])")
    assert user.ask() == "Rounding"


def test_the_real_codexs_usage_limit_pauses_further_calls(user, model):
    def refuse(_):
        raise Refuse(429, {"error": {"type": "usage_limit_reached"}})

    user.use_real("codex")
    model.answer = refuse
    assert user.failure().cause == user.failure().cause == "quota"
    assert (len(model.calls), user.calls) == (1, 0)


@pytest.mark.parametrize(
    ("outcome", "cause"),
    {
        **dict.fromkeys(("401", "not-logged-in", "missing-env-key"), "login"),
        **dict.fromkeys(("usage-limit", "rate-limit", "quota"), "quota"),
        **dict.fromkeys(("context-overflow", "input-too-large"), "too-long"),
        **dict.fromkeys(("not-json", "no-message"), "invalid"),
        "500": "failed",
        "server-down": "offline",
    }.items(),
)
def test_each_recorded_failure_has_its_cause(user, outcome, cause):
    user.use_stand_in(
        "codex",
        f"""outcome = {OUTCOMES[outcome]!r}
for event in outcome["events"]:
    print(json.dumps(event))
    if event.get("item", {{}}).get("text"):
        open(args[args.index("-o") + 1], "w").write(event["item"]["text"])
sys.stderr.write(outcome["stderr"])
sys.exit(outcome["exit"])""",
    )
    assert user.failure().cause == cause


@pytest.mark.parametrize("flag", ["--ephemeral", "--ignore-user-config", "--output-schema", "--json", "--disable"])
def test_an_older_codex_keeps_its_sandbox_and_gets_no_shell(user, flag):
    user.use_stand_in(
        "codex",
        f"""if {flag!r} in args:
    sys.exit("error: unexpected argument {flag!r} found\\n\\nUsage: codex exec -s -o")
assert args[args.index("-s") + 1] == "read-only" and "shell_tool" in str(args) and not os.listdir()
assert os.environ["EPISODIC_RECORDING_ACTIVE"] and ("--output-schema" in args or '"title"' in sys.stdin.read())
{ANSWER}""",
    )
    assert user.ask() == "ok"


@pytest.mark.parametrize("word", ["shell_tool", "-s"])
def test_a_codex_that_cannot_be_confined_is_not_used(user, word):
    rejects = f"if any(arg.split('=')[0].endswith({word!r}) for arg in args): sys.exit('Error: unknown: {word}')"
    user.use_stand_in("codex", f"{rejects}\n{ANSWER}")
    assert (user.failure().cause, user.calls) == ("setup", 0)


def test_an_echoed_prompt_is_neither_quoted_nor_taken_for_the_cause(user):
    user.use_stand_in("codex", "sys.exit(sys.stdin.read())")
    failure = user.failure("Error: 401 Unauthorized at Minato's depot")
    assert failure.cause == "failed" and "Minato" not in str(failure)


def test_a_hung_codex_times_out(user, machine):
    user.use_stand_in("codex", "import time; time.sleep(600)")
    machine.configure(session_codex_timeout_seconds=1)
    assert (user.failure().cause, user.calls, machine.processes()) == ("timeout", 1, [])


def test_room_keeps_within_what_codex_reads(user, machine):
    user.use_stand_in("codex", f"assert len(sys.stdin.read()) <= {codex.STDIN_CHARACTERS}\n{ANSWER}")
    machine.configure(context_tokens=2_000_000)
    assert user.ask("   " * user.get(models.room, "")) == "ok"
    assert (user.failure(" " * 1_100_000).cause, user.calls) == ("too-long", 1)


def test_relative_paths_in_codexs_settings_start_from_its_own_folder(user, machine):
    user.use_real("codex")
    folder = machine.home / ".codex"
    (folder / "models.json").write_text(machine.call("codex", "debug", "models", "--bundled").stdout)
    (folder / "token").write_text("#!/bin/sh\necho mock\n: >asked\n")
    (folder / "token").chmod(0o755)
    file = folder / "config.toml"
    file.write_text(file.read_text().replace('env_key = "MOCK_KEY"', 'auth = {command = "./token"}'))
    add_settings(machine, 'model_catalog_json = "models.json"')
    assert user.ask() == "Rounding"
    assert (folder / "asked").exists()
