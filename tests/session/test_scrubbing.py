"""Secrets that only the rest of a session gives away. All are invented."""

import base64
from pathlib import Path

import pytest
import pyzstd

from lib.errors import BadInput
from lib.privacy.gate import Gate
from session.capture import scrubbing, snapshot, turns
from session.capture.scrubbing import Scrubber
from session.events import Prompt, Reply, ToolCall, ToolResult, Transcript, Turn

PASSWORD = "Tr0ub4" + "dor!x"
HEX = "ab12cd34ef567890" * 2


def ran(command, output, failed=False):
    given = {"command": command} if isinstance(command, str) else command
    return [
        ToolCall(id="call", at=1, call="c", name="Bash" if "command" in given else "Read", input=given),
        ToolResult(id="result", at=1, call="c", text=output, failed=failed),
    ]


def said(text, kind=Prompt):
    return kind(id=text, at=1, text=text)


def scrubbed(*events):
    return [getattr(event, "text", None) or event.input for event in Scrubber().events(events)]


def transcript(*events):
    return Transcript("claude", "work", Path(), lambda: iter(events))


@pytest.mark.parametrize(
    ("command", "output", "secret"),
    [
        ("echo $DB_PASSWORD", "§\n", "swordfish"),
        ('echo "${ADMIN_PASS}"', "Chunk ID: 1\nWall time: 0.1\nOutput:\n§", "correct horse battery staple"),
        ("kubectl get secret a -o jsonpath='{.data.x}' | base64 -d", "§", PASSWORD),
        ("node -p 'process.env.SESSION_SECRET'", "§", "swordfish"),
        ("sqlite3 app.db 'select api_key from accounts'", "§", HEX),
        ("gh auth token", "§", HEX),
        ("cd x && openssl rand -hex 16", "§\n", HEX),
        ("cat /run/secrets/db", "§", "swordfish"),
        ("cat .env", f"PORT=1\nHOST=db1.example.com\nGIT_SHA={HEX[::-1]}\nBILLING=§\n", HEX),
        ("printenv | grep ACME", "ACME=§", PASSWORD),
        ({"file_path": "/etc/app/credentials"}, "     1→dana §", PASSWORD),
    ],
)
def test_what_a_command_prints_as_a_secret_goes_there_and_elsewhere(command, output, secret):
    _, result, reply = scrubbed(*ran(command, output.replace("§", secret)), said(f"It is {secret}.", Reply))
    assert result == output.replace("§", "[REDACTED]")
    assert reply == "It is [REDACTED]."


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git rev-parse HEAD", HEX),
        ("echo $HOME", "/Users/dana"),
        ("echo ${API_KEY:+present}", "present"),
        ("cat .env.example", "REGION=us-east-1\nBUILD=b20260220"),
        ("cat .env", "REGION=us-east-1\nMODE=production\nWAIT=30s\nPYTHON=3.11.7"),
        ("cat src/token.go", "tokenizer2"),
    ],
)
def test_other_output_stays(command, output):
    assert scrubbed(*ran(command, output))[1] == output


def test_what_is_written_to_a_credentials_file_goes():
    call, _ = ran({"file_path": "/app/.env", "content": f"ACME={PASSWORD}"}, "")
    assert scrubbed(call) == [{"file_path": "/app/.env", "content": "ACME=[REDACTED]"}]


def test_a_strong_password_goes_from_a_prompt_that_does_not_name_it():
    assert scrubbed(said(f"the box is root / {PASSWORD}, see dana@Example2.com")) == [
        "the box is root / [REDACTED], see dana@Example2.com"
    ]


def test_an_answer_to_a_question_for_a_password_goes():
    assert scrubbed(said("What is the password?", Reply), said("Harbor2291"))[1] == "[REDACTED]"


def test_a_secret_goes_from_earlier_turns_and_in_other_encodings():
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    events = said(f"try {PASSWORD}", Reply), said(f"DB_PASSWORD={PASSWORD}"), said(f"sent {encoded} Tr0ub4dor%21x")
    read = turns.read(transcript(*events), Gate.of([]))
    assert [event.text for turn in read for event in turn.events] == [
        "try [REDACTED]",
        "DB_PASSWORD=[REDACTED]",
        "sent [REDACTED] [REDACTED]",
    ]


def test_a_default_password_stays_where_it_names_something_else():
    assert scrubbed(said("PGPASSWORD=postgres"), said("restart postgres"))[1] == "restart postgres"


def test_a_long_session_keeps_its_order(monkeypatch):
    monkeypatch.setattr(scrubbing, "_HELD_CHARACTERS", 500)
    assert scrubbed(*(said(str(number)) for number in range(20))) == [str(number) for number in range(20)]


def test_what_precedes_damage_is_still_read():
    def damaged():
        yield said("first")
        raise BadInput("cut off")

    events = Scrubber().events(damaged())
    assert next(events).text == "first"
    with pytest.raises(BadInput):
        next(events)


def test_a_snapshot_that_older_rules_made_is_redacted_as_it_is_read():
    events = [said("パスコード: 4Rw8Tn"), *ran("echo $DB_PASSWORD", "swordfish")]
    lines = pyzstd.decompress(snapshot.dump(transcript(), [Turn("1", events)]))
    older = pyzstd.compress(lines.replace(b'"redaction"', b'"other"'))
    assert [event.text for event in snapshot.load(older).events() if not isinstance(event, ToolCall)] == [
        "パスコード: [REDACTED]",
        "[REDACTED]",
    ]


@pytest.mark.parametrize(
    "given",
    [
        {"element": "Password field", "ref": "e5", "text": "swordfish"},
        {"selector": "input[type=password]", "value": "swordfish"},
        {"fields": [{"name": "パスワード", "type": "textbox", "value": "swordfish"}]},
        {"env": [{"name": "DB_PASSWORD", "value": "swordfish"}]},
    ],
)
def test_a_tools_value_goes_when_a_neighbouring_field_names_a_secret(given):
    assert str(scrubbed(*ran(given, "ok"))[0]) == str(given).replace("swordfish", "[REDACTED]")


def test_a_tools_value_stays_when_its_neighbour_names_no_secret():
    given = {"element": "Search box", "text": "swordfish", "env": [{"name": "PASSWORD_FILE", "value": "admin.txt"}]}
    assert scrubbed(*ran(given, "ok"))[0] == given


@pytest.mark.parametrize("prompt", ["admin / § でログインできます", "log in as ken with § and look"])
def test_a_likely_password_goes_from_a_prompt_about_logging_in(prompt):
    assert scrubbed(said(prompt.replace("§", "Summer2024"))) == [prompt.replace("§", "[REDACTED]")]
