"""How to drive episodic and each of its peers, by the commands and tools that their own documentation gives."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from mcp import StdioServerParameters

from lib.places import ROOT
from lib.text import fingerprint
from recall.search.semantic import fetching
from tests.benchmarks.embedding_server import embedder

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def environment(*requirements):
    """Built once, under the cache. A Path is a file of requirements."""
    key = fingerprint(*(one.read_bytes() if isinstance(one, Path) else one for one in requirements))
    folder = Path(os.environ["XDG_CACHE_HOME"]) / "episodic-tests/peers" / key
    if not (folder / "ready").exists():
        uv = Path(sys.executable).with_name("uv")
        wanted = [f"--requirements={one}" if isinstance(one, Path) else one for one in requirements]
        subprocess.run([uv, "venv", "-q", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", folder, *wanted], check=True)
        (folder / "ready").touch()
    return folder


class Tool:
    """One tool, set up for a machine's user. The transcripts are in that user's ~/.claude/projects."""

    def __init__(self, machine):
        self.machine = machine

    def run(self, *arguments):
        return self.machine.call(self.program, *arguments)

    def server(self):
        command, *arguments = map(str, self.mcp)
        return StdioServerParameters(command=command, args=arguments, env=self.machine.env, cwd=self.machine.home)


class Episodic(Tool):
    name, requirements = "episodic", [ROOT / "requirements.txt"]

    def __init__(self, machine, **_):
        super().__init__(machine)
        machine.env["EPISODIC_PYTHON"] = str(environment(*self.requirements) / "bin/python")
        self.program = ROOT / "bin/episodic"
        self.mcp = [self.program, "mcp"]
        self.hooks = {"SessionStart": [ROOT / "bin/session-start.sh"], "SessionEnd": [ROOT / "bin/session-end.sh"]}

    def take_in(self):
        self.run("import")
        self.run("flush")

    async def find(self, client, question):
        """The sessions, best first, each as the first eight characters of its id."""
        with self.machine.memory() as memory:
            answer = await _call(client, "search_sessions", query=question, limit=10)
            found = filter(None, map(memory.episodes.get, re.findall(r"\b[0-9a-f]{16}\b", answer)))
            return [episode.meta["session_id"][:8] for episode in found]


class EpisodicSemantic(Episodic):
    name, requirements = "episodic with `semantic`", [*Episodic.requirements, ROOT / "requirements-semantic.txt"]

    def __init__(self, machine, **_):
        super().__init__(machine)
        machine.configure(semantic=True)
        machine.env["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"]
        with machine.memory() as memory:
            fetching.prepare(memory)


class Interlatch(Tool):
    name, requirements = "Interlatch", ["interlatch==0.29.1"]

    def __init__(self, machine, **_):
        super().__init__(machine)
        self.program = environment(*self.requirements) / "bin/interlatch"
        self.mcp, hook = [self.program, "mcp"], [self.program, "hook"]
        self.hooks = {"SessionStart": [*hook, "session-start"], "SessionEnd": [*hook, "session-end"]}
        self.run("config", "set", "analysis.backend", "none")

    def take_in(self):
        self.run("sync")

    async def find(self, client, question):
        return re.findall(r"— `([0-9a-f]{8})` ·", await _call(client, "search_sessions", query=question, limit=10))


class MemPalace(Tool):
    name, requirements = "MemPalace", ["mempalace==3.11.0", "tokenizers<1"]

    def __init__(self, machine, url, is_english=True):
        super().__init__(machine)
        self.program = environment(*self.requirements) / "bin/mempalace"
        self.mcp = [self.program.with_name("mempalace-mcp")]
        hook = [self.program, "hook", "run", "--harness", "claude-code", "--hook"]
        self.hooks = {"SessionStart": [*hook, "session-start"], "Stop": [*hook, "stop"]}
        embedder(name := ENGLISH_MODEL if is_english else MULTILINGUAL_MODEL)
        machine.env |= {
            "ANONYMIZED_TELEMETRY": "False",
            "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
            "MEMPALACE_EMBEDDING_API_URL": url,
            "MEMPALACE_EMBEDDING_API_MODEL": name,
        }
        (machine.home / ".cache").mkdir(exist_ok=True)
        (machine.home / ".cache/chroma").touch()  # should it fall back on its own model, it fails before downloading

    def take_in(self):
        self.run("mine", self.machine.home / ".claude/projects", "--mode", "convos")

    async def find(self, client, question):
        """It returns passages, so it is asked for enough of them to fill ten sessions."""
        answer = json.loads(await _call(client, "mempalace_search", query=question[:250], limit=50))
        return [Path(passage["source_file"]).name[:8] for passage in answer["results"]]


async def _call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.content[0].text
