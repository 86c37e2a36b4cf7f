import json
import re

from lib import front_matter
from lib.places import ROOT
from tests.support.clients import install_clients

SKILL = ROOT / "skills/episodic-recording"
WORDS = "決定: it's $40 for `date` and $(echo this) \\n stays\nEOF"


def minutes_example(program):
    """The skill's own example, with awkward words as its body."""
    example = re.search(r"```sh\nepisodic( minutes.*?\n).*?(\nEPISODIC_END)", (SKILL / "SKILL.md").read_text(), re.S)
    return f'"{program}"{example[1]}{WORDS}{example[2]}'


def test_the_skill_is_short_and_its_links_lead_somewhere():
    meta, body = front_matter.parse((SKILL / "SKILL.md").read_bytes())
    assert meta["description"].startswith("Use when") and len(body.split()) < 500
    assert set(re.findall(r"\]\((\S+)\)", body)) == {file.name for file in SKILL.iterdir()} - {"SKILL.md"}


def test_claude_code_loads_the_skill_and_saves_the_words_untouched(machine, model):
    install_clients(machine, model)
    program = ROOT / "bin/episodic"
    model.script = {"our review": [[{"tool": "Bash", "input": {"command": minutes_example(program)}}]]}
    prompt = "/episodic-recording minutes of our review"
    machine.call("claude", "-p", prompt, "--plugin-dir", ROOT, "--allowedTools", "Bash")
    assert f'Run `\\"{program}\\"`' in json.dumps(model.requests)
    ((meta, body),) = machine.episodes("minutes").values()
    assert (meta["participants"], body) == (["Dana Whitlock", "森川直人"], WORDS + "\n")
