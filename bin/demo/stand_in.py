"""A loopback server in a model's place. It replays answers that a model wrote for the example, and reads nothing."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

from bin.demo.rehearsal import EXAMPLE


class _Replay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        """Sends the first answer whose keys the schema asks for."""
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        wanted = request["response_format"]["json_schema"]["schema"]["properties"].keys()
        answers = (file.read_text("utf-8") for file in sorted(EXAMPLE.glob("answers/*.json")))
        answer = next((text for text in answers if json.loads(text).keys() <= wanted), None)
        if answer is None:
            self.send_error(501, "The example has no answer of that kind")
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
