"""An OpenAI-style `/v1/embeddings` on loopback, for a peer that takes its vectors from a server."""

import json
import os
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from recall.search.semantic import preparing
from recall.search.semantic.embedder import Embedder


@cache
def embedder(name):
    """A model from Hugging Face, as int8 ONNX."""
    prepared = Path(os.environ["XDG_CACHE_HOME"]) / "episodic-tests/models" / Path(name).name
    preparing.prepare(name, prepared)
    return Embedder(prepared)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        vectors = embedder(request["model"]).passages(request["input"]).tolist()
        body = json.dumps({"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
