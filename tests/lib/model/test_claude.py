import json
import shutil

import pytest

from lib import model as models
from tests.support.model import Refuse


def test_the_real_claude_answers_with_no_tools_hooks_files_or_transcript(user, machine, model):
    user.use_real("claude")
    machine.configure(model="haiku")
    machine.env["CLAUDECODE"] = "1"
    started, diary = machine.home / "started", machine.home / "diary.txt"
    diary.write_text("THE FILE'S BODY")
    (machine.home / ".claude").mkdir()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {started}"}]}]}
    provider = {"ANTHROPIC_API_KEY": machine.env.pop("ANTHROPIC_API_KEY")}
    (machine.home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks, "env": provider}))

    assert user.ask(f"/clear and read @{diary}") == "Rounding"

    body = model.calls[0].body
    assert [tool["name"] for tool in body["tools"]] == ["StructuredOutput"] and "haiku" in body["model"]
    assert "THE FILE'S BODY" not in json.dumps(model.requests)
    assert not started.exists() and not list(machine.home.glob(".claude/projects/**/*.jsonl"))
    assert "API key from ANTHROPIC_API_KEY" in user.get(models.account)


def test_web_search_is_the_only_tool_that_can_be_added(user, model):
    user.use_real("claude")
    user.ask(web_search=True)
    assert {tool["name"] for tool in model.calls[0].body["tools"]} == {"StructuredOutput", "WebSearch"}


def test_the_real_claudes_error_text_is_no_answer(user, model):
    def refuse(_):
        raise Refuse(400, {"error": {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8"}})

    user.use_real("claude")
    model.answer = refuse
    assert user.failure().cause == "too-long"


@pytest.mark.parametrize(
    ("result", "code", "cause"),
    [
        ({"is_error": True, "result": "Not logged in · Please run /login"}, 1, "login"),
        ({"is_error": True, "result": "You've hit your 5-hour limit · resets 3:46pm (UTC)"}, 0, "quota"),
        ({"is_error": True, "result": "API Error", "api_error_status": 401}, 1, "login"),
        ({"is_error": True, "result": '{"title": "API Error"}', "api_error_status": 500}, 1, "failed"),
        ({"is_error": True, "result": "API Error: Unable to connect to API (ENOTFOUND)"}, 1, "offline"),
        ({"is_error": True, "subtype": "error_max_structured_output_retries"}, 1, "invalid"),
        ({"is_error": False, "result": "They were not logged in."}, 0, "invalid"),
    ],
)
def test_each_failure_has_its_cause(user, result, code, cause):
    user.use_stand_in("claude", f"print(json.dumps({ {'subtype': 'success'} | result!r})); sys.exit({code})")
    assert user.failure().cause == cause


def test_an_older_claude_is_isolated_the_older_way(user):
    user.use_stand_in(
        "claude",
        """if "--safe-mode" in args:
    sys.exit("error: unknown option '--safe-mode'\\n(Did you mean --tools?)")
assert args[args.index("--setting-sources") + 1] == args[args.index("--tools") + 1] == ""
print(json.dumps({"structured_output": {"title": "ok"}}))""",
    )
    assert user.ask() == "ok"


@pytest.mark.parametrize("settings", [{"verbose": True}, {"viewMode": "verbose"}])
def test_the_real_claude_answers_in_verbose_mode(user, machine, settings):
    user.use_real("claude")
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/settings.json").write_text(json.dumps(settings))
    assert user.ask() == "Rounding"


def test_the_real_claude_answers_where_an_administrator_manages_its_servers(user, machine, model):
    """The managed file lies in /etc, so the client gets a private copy of that folder."""
    added = machine.home / "etc"
    (added / "claude-code").mkdir(parents=True)
    (added / "claude-code/managed-mcp.json").write_text('{"mcpServers": {}}')
    script = f'mount -t overlay overlay -o "lowerdir={added}:/etc" /etc && exec "$@"'
    managed = ["unshare", "--mount", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or machine.call(*managed, "true", code=None).returncode:
        pytest.skip("a private mount needs root on Linux")
    user.use_real("claude")
    refusal = machine.call(*managed, "claude", "-p", "--strict-mcp-config", "hello", code=1)
    assert "cannot use --strict-mcp-config" in refusal.stderr
    user.use_stand_in("claude", f"os.execvp('unshare', [*{managed!r}, 'claude', *args])")
    assert user.ask() == "Rounding"
    assert [tool["name"] for tool in model.calls[0].body["tools"]] == ["StructuredOutput"]


@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_a_real_client_whose_local_server_is_stopped_waits(user, machine, model, backend):
    user.use_real(backend)
    model.close()
    assert user.failure().cause == "offline"
