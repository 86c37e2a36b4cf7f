"""A program that follows 4.0.0's manual keeps working.

tests/data/released/interface-4.0.0.toml lists what that release offered. These tests look at today's program from
outside, and fail if a listed item has gone. Additions pass. After a deliberate break, delete the item from the list
and give the upgrade step in CHANGELOG.md.

`python -m tests.test_released_interface TREE` prints the recorded tables for the release that is unpacked in TREE.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import tomllib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

import httpx
import pytest
import tomlkit

from tests.support.machine import Machine, make_store
from tests.support.model import Model

ROOT = Path(__file__).parent.parent
RELEASED = tomllib.loads((ROOT / "tests/data/released/interface-4.0.0.toml").read_text("utf-8"))
TOKEN = "an-invented-token-for-tests"

# Loads the program once, then forks for each command. A new interpreter for each would take five times as long.
FORK_SERVER = """
import contextlib, gc, json, os, runpy, sys
main, folder = sys.argv[1:]
sys.argv = [main, "--help"]
with open(os.devnull, "w") as null, contextlib.redirect_stdout(null), contextlib.suppress(SystemExit):
    runpy.run_path(main, run_name="__main__")
gc.freeze()
while line := sys.stdin.buffer.readline():
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        with open(os.path.join(folder, name), mode) as file:
            os.dup2(file.fileno(), number)
    sys.argv[1:], variables = json.loads(line)
    os.environ.update(variables)
    try:
        runpy.run_path(main, run_name="__main__")
    except SystemExit as stop:
        sys.stdout.flush()
        os._exit(stop.code or 0)
    break
"""

# Everything in the store is invented. The mock model takes from this answer whatever a call's schema asks for.
ANSWER = {
    "title": "Release the shop",
    "overview": "The shop was released with a canary.",
    "done": ["Pushed the image"],
    "decisions": [{"what": "Use a canary", "text": "Use a canary", "reason": "it limits harm", "sources": [1]}],
    "todos": [{"text": "Announce the release", "sources": [1]}],
    "open_threads": ["Announce the release"],
    "knowledge": [{"kind": "gotcha", "text": "The canary needs the image to be pushed first."}],
    "glossary": [{"term": "canary", "definition": "The first server to get a release."}],
    "people": [{"name": "Dana Whitlock"}, {"name": "Dana"}],
    "tags": ["release"],
}
SESSION = "00000001-0000-4000-8000-000000000000"
COMMANDS = ["npm version 1.0.0", "docker build .", "docker push shop", "kubectl apply -f a.yaml", "git commit -m Ship"]
TOOL_CALLS = [
    ("Read", {"file_path": "/example/shop/a.yaml"}),
    ("Edit", {"file_path": "/example/shop/a.yaml", "old_string": "old", "new_string": "new"}),
    *(("Bash", {"command": command, "description": "Release"}) for command in COMMANDS),
]


def transcript(session, start):
    messages = [("user", "Release the shop with a canary.")]
    for number, (name, given) in enumerate(TOOL_CALLS):
        messages.append(("assistant", [{"type": "tool_use", "id": f"call-{number}", "name": name, "input": given}]))
        messages.append(("user", [{"type": "tool_result", "tool_use_id": f"call-{number}", "content": "done"}]))
    messages.append(("assistant", [{"type": "text", "text": "It is released."}]))
    for number, (role, content) in enumerate(messages):
        yield {
            "type": role,
            "uuid": f"{session}-{number}",
            "parentUuid": f"{session}-{number - 1}" if number else None,
            "sessionId": session,
            "timestamp": f"{start + timedelta(minutes=number):%Y-%m-%dT%H:%M:%S}.000Z",
            "cwd": "/example/shop",
            "gitBranch": "main",
            "message": {"role": role, "content": content},
        }


class Program:
    """The release in `root`, on a scratch machine whose only services are mocks."""

    def __init__(self, root, machine, model, server):
        self.root, self.machine, self.model, self._server = root, machine, model, server
        self.home, self.launcher = machine.home, root / "bin/episodic"
        self.noon = datetime.now(UTC).replace(hour=12, minute=0, second=0) - timedelta(days=2)

    def expand(self, text):
        """Fills in the placeholders that the list uses."""
        for name, value in {"$DAY": self.noon.date(), "$SESSION": SESSION, "$HOME": self.home}.items():
            text = text.replace(name, str(value))
        return text

    def run(self, line, input="", env=None, codes=(0,)):
        (self.home / "stdin").write_text(input)
        print(json.dumps([shlex.split(self.expand(line)), env or {}]), file=self._server.stdin, flush=True)
        code = int(self._server.stdout.readline())
        assert code in codes, f"`episodic {line}` exited with {code}: {(self.home / 'stderr').read_text('utf-8')}"
        return (self.home / "stdout").read_text("utf-8")

    def json(self, line, **options):
        return json.loads(self.run(f"{line} --format json", **options))

    def fill_store(self):
        (self.home / "transcripts").mkdir()
        for back in range(3):
            session = SESSION.replace("1", str(back + 1))
            records = transcript(session, self.noon - timedelta(days=back))
            (self.home / f"transcripts/{session}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
        for line in RELEASED["store"]["commands"]:
            self.run(line, input="Dana Whitlock agreed to use a canary.")


@contextmanager
def installed(root, folder):
    machine, model = Machine(folder / "home", make_store(folder / "store")), Model()
    model.answer = ANSWER
    machine.use_model(model)
    client = folder / "client"  # so that no real Claude Code or Codex is found
    client.write_text("#!/bin/sh\nexit 1\n")
    client.chmod(0o700)
    machine.configure(claude_binary=str(client), codex_binary=str(client), activitywatch_url=model.url)
    machine.env["PATH"] = f"{Path(sys.executable).parent}:{machine.env['PATH']}"
    command = [sys.executable, "-IX", "utf8", "-c", FORK_SERVER, root / "bin/main.py", machine.home]
    try:
        with piped(command, machine) as server:
            yield Program(root, machine, model, server)
    finally:
        machine.shut_down()
        model.close()


@contextmanager
def piped(command, machine, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=machine.home, env=machine.env | (env or {}), **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(program):
    """An HTTP client of `episodic serve`, which holds no secret yet."""
    command = [program.launcher, "serve", "--host", "127.0.0.1", "--port", "0", "--timeline", "--write"]
    with piped(command, program.machine, {"EPISODIC_TOKEN": TOKEN}) as server:
        origin = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        with httpx.Client(base_url=origin, trust_env=False, follow_redirects=True, timeout=120) as client:
            yield client


def usage(program, command):
    """What --help shows: the flags, as `--flag`, `--flag VALUE` or `--flag choice`, and what must be given."""
    text = program.run(f"{command} --help")
    section = text.partition("\nOptions:\n")[2].partition("\n\n")[0]
    flags, required = [], []
    for entry in re.split(r"^  (?=-)", section, flags=re.MULTILINE)[1:]:
        spelling = re.split(r"  |\n", entry)[0]
        names = [name for name in re.findall(r"(?:^|[,/] )(-[\w-]+)", spelling) if name != "--help"]
        choices = re.search(r"([\w-]+(?:\|[\w-]+)+)", spelling)
        values = choices[1].split("|") if choices else ["" if spelling.split()[-1].startswith("-") else "VALUE"]
        flags += [f"{name} {value}".strip() for name in names for value in values]
        required += names if "required]" in entry else []
    arguments = text.partition("\n\n")[0].count("{")
    return flags, required + [f"argument {number + 1}" for number in range(arguments)]


def keys(value, path=""):
    """Every key at any depth, as `a[].b: type`. A null gives the key alone."""
    if isinstance(value, dict):
        inside = [keys(item, f"{path}.{key}".lstrip(".")) for key, item in value.items()]
    else:
        inside = [keys(item, f"{path}[]") for item in value] if isinstance(value, list) else []
    names = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
    return set().union(*inside) or {path if value is None else f"{path}: {names[type(value)]}"}


def missing_keys(released, value):
    """A key that was null or empty when it was recorded may hold anything of its type today."""
    found = keys(value)
    starts = {key: key.replace(": array", "[]").replace(": object", ".") for key in released}
    patterns = {key: re.escape(start) + ("" if start.endswith(".") else r"($|[.:\[])") for key, start in starts.items()}
    return [key for key in released if key not in found and not any(re.match(patterns[key], one) for one in found)]


def printed(program, command):
    return program.json(command, codes=(0, 1) if command.startswith("doctor") else (0,))


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def tools_over_stdio(program, command):
    hello = request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "", "version": ""})
    with piped([program.launcher, *command.split()], program.machine) as server:
        print(json.dumps(hello), file=server.stdin, flush=True)
        server.stdout.readline()
        for message in ({"jsonrpc": "2.0", "method": "notifications/initialized"}, request("tools/list")):
            print(json.dumps(message), file=server.stdin, flush=True)
        return [tool["name"] for tool in json.loads(server.stdout.readline())["result"]["tools"]]


def ask(client, method, **params):
    headers = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}
    reply = client.post("/mcp", json=request(method, **params), headers=headers).raise_for_status()
    return json.loads(reply.text[reply.text.index("{") :])["result"]


def accepted(schema):
    """The types or the values that a JSON schema allows."""
    if "anyOf" in schema:
        return [one for part in schema["anyOf"] for one in accepted(part)]
    kinds = schema.get("enum") or schema.get("type", "anything")
    return kinds if isinstance(kinds, list) else [kinds]


def tool_schemas(client):
    """For each tool, its arguments as `name: type` or `name: choice`, and those that must be given."""
    schemas = {tool["name"]: tool["inputSchema"] for tool in ask(client, "tools/list")["tools"]}
    return {
        tool: (
            [f"{name}: {one}" for name, part in schema.get("properties", {}).items() for one in accepted(part)],
            schema.get("required", []),
        )
        for tool, schema in schemas.items()
    }


def tool_answer(program, client, call):
    name, _, arguments = program.expand(call).partition(" ")
    result = ask(client, "tools/call", name=name, arguments=json.loads(arguments))
    assert not result.get("isError"), result
    return result["content"][0]["text"]


def missing(released, found):
    """Listed flags or arguments that are gone. One that now takes any text still takes each of its former choices."""
    wider = {item.rpartition(" ")[0] for item in found if item.endswith((" VALUE", ": anything"))}
    texts = {item.rpartition(" ")[0] for item in found if item.endswith(": string")}
    types = ("integer", "number", "boolean", "array", "object", "null", "anything")
    gone = {item: item.rpartition(" ") for item in released if item not in found}
    return [
        item for item, (name, _, kind) in gone.items() if name not in wider and (kind in types or name not in texts)
    ]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with installed(ROOT, tmp_path_factory.mktemp("released")) as program:
        yield program


@pytest.fixture(scope="module")
def filled(program):
    program.fill_store()
    return program


@pytest.fixture(scope="module")
def console(filled):
    with serving(filled) as client:
        yield client


@pytest.fixture(scope="module")
def schemas(console):
    return tool_schemas(console)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_keeps_its_flags_and_requires_no_more(program, command):
    flags, required = usage(program, command)
    assert missing(RELEASED["flags"][command], flags) == []
    assert set(required) <= set(RELEASED["required"].get(command, []))


@pytest.mark.parametrize("command", RELEASED["json"])
def test_json_output_keeps_its_keys_and_their_types(filled, command):
    assert missing_keys(RELEASED["json"][command], printed(filled, command)) == []


@pytest.mark.parametrize("command", RELEASED["csv"])
def test_csv_output_keeps_its_columns(filled, command):
    assert filled.run(command).startswith(RELEASED["csv"][command])


@pytest.mark.parametrize("command", RELEASED["exit_status"])
def test_an_exit_status_keeps_its_meaning(filled, command):
    filled.run(command, codes=[RELEASED["exit_status"][command]])


@pytest.mark.parametrize("command", RELEASED["mcp_servers"])
def test_an_mcp_server_keeps_its_tools(program, command):
    assert set(RELEASED["mcp_servers"][command]) - set(tools_over_stdio(program, command)) == set()


@pytest.mark.parametrize("tool", RELEASED["mcp_arguments"])
def test_an_mcp_tool_keeps_its_arguments_and_requires_no_more(schemas, tool):
    arguments, required = schemas[tool]
    assert missing(RELEASED["mcp_arguments"][tool], arguments) == []
    assert set(required) <= set(RELEASED["mcp_required"].get(tool, []))


@pytest.mark.parametrize("call", RELEASED["mcp_json"])
def test_an_mcp_answer_keeps_its_keys_and_their_types(filled, console, call):
    assert missing_keys(RELEASED["mcp_json"][call], json.loads(tool_answer(filled, console, call))) == []


@pytest.mark.parametrize("route", RELEASED["routes"])
def test_a_route_still_answers(console, route):
    console.cookies.clear()
    headers = {"Authorization": f"Bearer {TOKEN}"} if route == "/" else {}
    reply = console.get(route.replace("$TOKEN", TOKEN), headers=headers)
    assert reply.status_code == 200
    assert RELEASED["routes"][route] in reply.text


def settings_in_force(program, folder, env=None):
    shown = program.json("config", env={"EPISODIC_HOME": str(folder)} | (env or {}))
    return {key: setting["value"] for key, setting in shown.items()}


def lost(given, found):
    """The given settings that are not in force. A table may have gained keys."""
    if isinstance(given, dict) and isinstance(found, dict):
        return {key: rest for key, value in given.items() if (rest := lost(value, found.get(key))) != {}}
    return {} if given == found else given


def typed(value):
    """A setting as it is written in a variable."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    return ",".join(value) if isinstance(value, list) else value if isinstance(value, str) else json.dumps(value)


@pytest.fixture
def local_settings(tmp_path):
    store = make_store(tmp_path / "store")
    (store / ".present").touch()
    return RELEASED["config_toml"] | {"memories_dir": str(store), "fallback_dir": str(tmp_path / "staging")}


def test_every_key_of_the_two_settings_files_is_read(program, tmp_path, local_settings):
    (tmp_path / "config.toml").write_text(tomlkit.dumps(local_settings))
    (tmp_path / "store/store.toml").write_text(tomlkit.dumps({"format": 1} | RELEASED["store_toml"]))
    assert lost(local_settings | RELEASED["store_toml"], settings_in_force(program, tmp_path)) == {}


def test_every_setting_is_read_from_its_variable(program, tmp_path, local_settings):
    names = RELEASED["setting_variables"]
    env = {names.get(key, f"MEMORIES_{key.upper()}"): typed(value) for key, value in local_settings.items()}
    assert lost(local_settings, settings_in_force(program, tmp_path, env)) == {}


@pytest.mark.parametrize("key", RELEASED["setting_choices"])
def test_a_setting_keeps_its_choices(program, tmp_path, key):
    env = {"EPISODIC_HOME": str(tmp_path)}
    for choice in RELEASED["setting_choices"][key]:
        program.run(f"config set {key} {choice}", env=env)
        assert tomllib.loads((tmp_path / "config.toml").read_text())[key] == choice


@pytest.mark.parametrize("variable", RELEASED["folder_variables"])
def test_a_variable_still_moves_its_folder(program, tmp_path, variable):
    assert str(tmp_path) in program.run(RELEASED["folder_variables"][variable], env={variable: str(tmp_path)})


class RefusesKeys(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.heard += str(self.headers)
        self.send_error(401)


@pytest.mark.parametrize("backend", RELEASED["model_variables"])
def test_variables_still_give_a_models_address_and_key(program, machine, backend):
    address, key = RELEASED["model_variables"][backend]
    with TCPServer(("127.0.0.1", 0), RefusesKeys) as server:
        server.heard, url = "", f"http://127.0.0.1:{server.server_address[1]}"
        env = machine.env | {"MEMORIES_BACKEND": backend, "MEMORIES_MODEL": "mock"}
        env |= {address: url, key: TOKEN, "https_proxy": url}  # the proxy keeps a broken program from the vendor
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            program.run("append worklog 1 --at $DAY", env=env)
            program.run("timeline $DAY --summarize --no-store", env=env, codes=range(5))
        finally:
            server.shutdown()
    assert TOKEN in server.heard


def test_the_source_still_names_the_other_variables():
    files = [file for file in ROOT.glob("[!.]*/**/*.py") if not file.is_relative_to(ROOT / "tests")]
    source = "".join(file.read_text("utf-8") for file in [*files, ROOT / "bin/episodic"])
    assert [name for name in RELEASED["other_variables"]["names"] if name not in source] == []


@pytest.mark.parametrize("line", RELEASED["scripts"])
def test_a_script_still_runs(filled, line):
    script, *arguments = shlex.split(filled.expand(line))
    payload = {"session_id": SESSION, "cwd": "/example/shop", "transcript_path": str(filled.home / "none.jsonl")}
    command = [sys.executable if script == "python" else ROOT / script, *arguments]
    assert RELEASED["scripts"][line] in filled.machine.call(*command, input=json.dumps(payload), cwd=ROOT).stdout


def test_setup_still_writes_its_scripts(tmp_path):
    with installed(ROOT, tmp_path) as program:
        program.run("setup --yes --language ja --timezone Asia/Tokyo", codes=(0, 1))  # the mock clients refuse
        program.run("setup --yes", env={"EPISODIC_RUNTIME_ROOT": str(program.home / "runtime")}, codes=(0, 1))
        for script, arguments in RELEASED["installed_scripts"].items():
            assert program.machine.call(program.home / script, *arguments.split()).stdout.strip() == "[]"


def record(root):
    """The list's recorded tables, for the commands and calls that it names."""
    with tempfile.TemporaryDirectory() as folder, installed(root, Path(folder)) as program:
        program.fill_store()
        usages = {command: usage(program, command) for command in RELEASED["flags"]}
        tables = {
            "flags": {command: flags for command, (flags, _) in usages.items()},
            "required": {command: required for command, (_, required) in usages.items() if required},
            "json": {command: sorted(keys(printed(program, command))) for command in RELEASED["json"]},
            "mcp_servers": {command: tools_over_stdio(program, command) for command in RELEASED["mcp_servers"]},
        }
        with serving(program) as client:
            tools = tool_schemas(client)
            answers = {call: json.loads(tool_answer(program, client, call)) for call in RELEASED["mcp_json"]}
    return tables | {
        "mcp_arguments": {tool: arguments for tool, (arguments, _) in tools.items()},
        "mcp_required": {tool: required for tool, (_, required) in tools.items() if required},
        "mcp_json": {call: sorted(keys(answer)) for call, answer in answers.items()},
    }


if __name__ == "__main__":
    print(tomlkit.dumps(record(Path(sys.argv[1]).resolve())))
