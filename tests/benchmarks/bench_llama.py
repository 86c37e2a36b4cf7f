"""The HTTP back ends against a real llama.cpp server on loopback. This checks the protocol, not the model's wit.

Set LLAMA_SERVER to the `llama-server` program and LLAMA_MODEL to a GGUF file; SmolLM2-135M-Instruct is enough.
Without both it measures nothing.
"""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from typing import Annotated, Literal

import httpx
import msgspec

from lib import model
from lib.model.call import ModelFailure
from tests.benchmarks.harness import Figure, machine_in
from tests.support.model import wait_until

TEXTS = ("We fixed a rounding error in the cart.", "設定ファイルをNASに保存した。", "We chose SQLite for the queue.")


class Note(msgspec.Struct):
    kind: Literal["fix", "decision", "other"]
    title: Annotated[str, msgspec.Meta(max_length=60)]


class Essay(msgspec.Struct):
    paragraphs: Annotated[list[str], msgspec.Meta(min_length=200)]


@contextmanager
def llama_server(program, weights):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", weights, "--host", "127.0.0.1", "--port", str(port), "-c", "2048", "-np", "1", "-t", "1"]
    server = subprocess.Popen([*command, "--temp", "0"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def is_ready():
        assert server.poll() is None, "llama-server stopped"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    try:
        wait_until(is_ready)
        yield url
    finally:
        server.kill()
        server.wait()


def outcome(machine, text, shape=Note):
    with machine.memory() as memory:
        try:
            return model.ask(memory, "session", "Classify this note and give it a short title.", text, shape)
        except ModelFailure as failure:
            return failure


def measure(scratch):
    if not (os.environ.get("LLAMA_SERVER") and os.environ.get("LLAMA_MODEL")):
        print("Skipped: set LLAMA_SERVER and LLAMA_MODEL.", file=sys.stderr)
        return
    with llama_server(os.environ["LLAMA_SERVER"], os.environ["LLAMA_MODEL"]) as url, machine_in(scratch) as machine:
        machine.configure(backend="openai", base_url=url, context_tokens=2048, output_tokens=128, thinking=False)
        valid = sum(isinstance(outcome(machine, text), Note) for text in TEXTS)
        yield Figure("llama.cpp: valid answers", valid, f"of {len(TEXTS)}", at_least=len(TEXTS))
        yield Figure(
            "llama.cpp: a cut-off answer is named", "cut off" in str(outcome(machine, "Hi", Essay)), at_least=1
        )
        for backend in ("openai", "anthropic"):
            machine.configure(backend=backend)
            named = getattr(outcome(machine, "word " * 5000), "cause", "") == "too-long"
            yield Figure(f"llama.cpp: too long a text is named, through `{backend}`", named, at_least=1)
