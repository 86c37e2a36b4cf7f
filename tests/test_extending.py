"""What references/internals/contributing.md promises: a new part is one file and one line."""

from lib import launcher
from tests.support.control import save
from tests.support.sessions import Session
from tests.support.traces import holders

BACK_END = """
def complete(call):
    return '{"title": "Echoed", "overview": "The new back end answered."}'

def account(call):
    return "nobody"
"""
KIND = """
from lib.memory import Memory
from recording import records

def recipe(text: str) -> None:
    with Memory() as memory:
        now = records.now(memory)
        print(records.save(memory, records.new("recipe", now, text, records.fresh(now), text)).file)
"""
TABLE = """
from lib.catalog.episode_table import EpisodeTable
from lib.memory import Memory

ENDINGS = EpisodeTable("endings", 1, "word TEXT", lambda memory, episode: [episode.body.split()[-1:]])

def endings() -> None:
    with Memory() as memory:
        print(*sorted(word for (word,) in ENDINGS.select(memory.visible, "word")))
"""


def extended(machine, new_file, text, registry, before, line):
    """The command of a copy of this release, with one more file and one changed line."""
    program = launcher.ensure(machine.places)
    tree = launcher.tree(machine.places)
    (tree / new_file).write_text(text)
    source = (tree / registry).read_text()
    assert source.count(before) == 1
    (tree / registry).write_text(source.replace(before, line + before))
    return lambda *arguments: machine.call(program, *arguments).stdout


def test_a_new_back_end_summarizes_sessions(machine):
    episodic = extended(machine, "lib/model/echo.py", BACK_END, "lib/config.py", '"anthropic", "none"]', '"echo", ')
    episodic("config", "set", "backend", "echo")
    Session(machine).turn("Mend the parser").hook("SessionEnd")
    episodic("flush")
    assert [meta["title"] for meta, _ in machine.episodes("session").values()] == ["Echoed"]


def test_a_new_kind_of_episode_is_searched_shown_on_the_timeline_and_forgotten(machine):
    line = '"recipe": "recording.recipe:recipe",\n    '
    episodic = extended(machine, "recording/recipe.py", KIND, "bin/cli.py", '"diary":', line)
    file = episodic("recipe", "Miso soup needs dashi").strip()
    assert "Miso soup" in episodic("search", "dashi") and "Miso soup" in episodic("timeline")
    episodic("forget", file, "--apply")
    assert not machine.episodes()


def test_a_new_derived_table_stays_fresh_hides_private_kinds_and_is_erased(machine):
    line = '__import__("recall.endings").endings.ENDINGS.derived,\n    '
    episodic = extended(machine, "recall/endings.py", TABLE, "recall/derived.py", "timeline.TIMELINE,", line)
    cli = launcher.tree(machine.places) / "bin/cli.py"  # only so that the test can look at the table
    cli.write_text(cli.read_text().replace('"diary":', '"endings": "recall.endings:endings", "diary":'))
    minutes = save(machine, "We chose zqwombatdb", kind="minutes")
    save(machine, "I dreamt of zqokapis")
    episodic("flush")
    assert episodic("endings").split() == ["zqokapis", "zqwombatdb"]

    episodic("config", "set", "private_kinds", "diary")
    as_agent = machine.call(launcher.stable_path(machine.places), "endings", env={"CLAUDECODE": "1"})
    assert as_agent.stdout.split() == ["zqwombatdb"]

    episodic("forget", minutes.id, "--apply")
    assert episodic("endings").split() == ["zqokapis"]
    assert holders("zqwombatdb", machine) == []
