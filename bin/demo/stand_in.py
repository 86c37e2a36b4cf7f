"""A loopback server in a model's place. It replays answers that a model wrote for the example."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

from bin.demo.rehearsal import EXAMPLE


def _answer(prompt: str) -> object:
    """Returns the example answer whose `when` is in the prompt, or the example links between its numbered lines."""
    if lines := re.findall(r"(?m)^\*?(\d+) (?:thread|decision|done|action|point): (.+)", prompt):
        return {"links": list(_links(lines))}
    examples = (json.loads(file.read_bytes()) for file in sorted(EXAMPLE.glob("answers/*.json")))
    return next((example["answer"] for example in examples if example["when"] in prompt), None)


def _links(lines: list[tuple[str, str]]) -> Iterator[dict[str, object]]:
    for link in json.loads((EXAMPLE / "links.json").read_bytes()):
        numbers = {end: int(number) for number, text in lines for end in ("new", "old") if text.startswith(link[end])}
        if len(numbers) == 2:
            yield link | numbers


class _Replay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        answer = _answer(prompt)
        if answer is None:
            self.send_error(501, "The example has no answer to that")
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": json.dumps(answer)}}]}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def stand_in() -> Iterator[str]:
    """Runs the server, and yields its base URL."""
    with TCPServer(("127.0.0.1", 0), _Replay) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()
