import json
import re

import zstandard

from lib.formats import front_matter, layout
from lib.places import ROOT
from tests.support.clients import install_clients

SKILL = ROOT / "skills/episodic-recording"
WORDS = "決定: it's $40 for `date` and $(echo this) \\n stays\nEOF"
DIARY = "A heron stood in the river and I cried a little."


def example(kind, body):
    """The skill's own example, with another body."""
    found = re.search(rf"```sh\nepisodic( {kind}.*?\n).*?(\nEPISODIC_END)", (SKILL / "SKILL.md").read_text(), re.S)
    return f'"{ROOT}/bin/episodic"{found[1]}{body}{found[2]}'


def test_the_skill_is_short_and_its_links_lead_somewhere():
    meta, body = front_matter.parse((SKILL / "SKILL.md").read_bytes())
    assert meta["description"].startswith("Use when") and len(body.split()) < 500
    assert set(re.findall(r"\]\((\S+)\)", body)) == {file.name for file in SKILL.iterdir()} - {"SKILL.md"}


def commands_in(name):
    """The commands that a page of the skill shows in its table and its code block."""
    text = (SKILL / name).read_text()
    return re.findall(r"\| `(episodic [^`]+)`", text), re.search(r"```sh\n(.*?)```", text, re.S)[1]


def test_claude_code_saves_the_words_untouched_and_its_session_keeps_none_of_the_diary(machine, model):
    install_clients(machine, model)
    machine.use_model(model)
    program = ROOT / "bin/episodic"
    steps = [example("minutes", WORDS), example("diary", DIARY)]
    model.script = {"our review": [[{"tool": "Bash", "input": {"command": step}}] for step in steps]}
    model.script["list the files"] = [[{"tool": "Bash", "input": {"command": "ls"}}], [{"text": "There are none."}]]
    claude = ["claude", "--plugin-dir", ROOT, "--allowedTools", "Bash", "-p"]
    machine.call(*claude, f"/episodic-recording minutes of our review, and my diary: {DIARY}")
    machine.call(*claude, "list the files", "--continue")
    assert f'Run `\\"{program}\\"`' in json.dumps(model.requests)
    machine.flush()
    ((meta, body),) = machine.episodes("minutes").values()
    assert (meta["participants"], body) == (["Dana Whitlock", "森川直人"], WORDS + "\n")
    assert [body for _, body in machine.episodes("diary").values()] == [DIARY + "\n"]
    ((path, (meta, body)),) = machine.episodes("session").items()
    snapshot = zstandard.open(machine.store / layout.snapshot_path(path), "rt").read()
    summarized = [call.text for call in model.calls if call.wants("open_threads")]
    assert "list the files" in snapshot and "list the files" in summarized[0]
    assert "heron" not in f"{meta}{body}{snapshot}{summarized}"

    drill_downs, regenerate = commands_in("sessions.md")
    names = {"SOURCE_JSONL": meta["source_jsonl"], "SOURCE": meta["id"], "SESSION_ID": meta["session_id"]}
    names |= {"PLUGIN": str(ROOT), "CWD": meta["cwd"], "episodic ": f"{program} ", "'text'": "files"}
    names |= {"MESSAGE_ID": re.findall(r'"uuid": ?"([^"]+)"', snapshot)[-1], "10:00": "00:00", "10:30": "23:59:59"}
    script = re.sub("|".join(names), lambda found: names[found[0]], "\n".join([*drill_downs, regenerate]))
    model.answer = {"overview": "Written again."}
    assert "There are none." in machine.call("sh", "-ec", script).stdout
    assert "Written again." in machine.episodes("session")[path][1]

    model.answer = {"overview": "Read once more."}
    machine.call(ROOT / "wiki/enqueue.py", machine.store / path)
    machine.flush()
    assert "Read once more." in machine.episodes("session")[path][1]
