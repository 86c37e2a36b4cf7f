"""A loopback server in a model's place. It replays answers that a model wrote for the example."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

from bin.demo.rehearsal import EXAMPLE


class _Replay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        """Sends the answer whose `when` is in the prompt."""
        prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        examples = (json.loads(file.read_bytes()) for file in sorted(EXAMPLE.glob("answers/*.json")))
        answer = next((json.dumps(example["answer"]) for example in examples if example["when"] in prompt), None)
        if answer is None:
            self.send_error(501, "The example has no answer to that")
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}]}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def stand_in() -> Iterator[str]:
    """Its base URL."""
    with TCPServer(("127.0.0.1", 0), _Replay) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()
