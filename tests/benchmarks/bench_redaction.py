"""Redaction's speed, in CPU time: on the recorded transcripts, and on text made to slow a pattern down.

Each hostile text is timed at one size and at eight times that, so linear growth gives 8 and quadratic growth 64.
"""

import time

from lib.redaction import redact
from tests.benchmarks.harness import Figure
from tests.support.machine import DATA

BEGIN, END = "-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----"
HOSTILE = [
    *("a", " ", "\\", "sk-", "eyJ-", "://a:", "://a:b/", "token=", "token=a(", 'token="', 'token=\\"', "token='a "),
    *("password: |\n ", "password ", "パスワードは「", "<private ", "<private>", "bearer ", "curl "),
    *("mysql -p", "mysql - "),
    *("--token=$A", "cookie:", "password=a.", "token=a_", f"{BEGIN} ", f"{END} a"),
]  # fmt: skip


def cpu_seconds(text):
    def once():
        started = time.process_time()
        redact(text)
        return time.process_time() - started

    return min(once(), once())


def measure(scratch):
    text = "".join(file.read_text("utf-8") for file in sorted(DATA.glob("recorded/**/*.jsonl")))
    yield Figure("redaction of recorded transcripts", len(text.encode()) / 1e6 / cpu_seconds(text), "MB/s")
    pairs = [[cpu_seconds(piece * (size // len(piece))) for size in (20_000, 160_000)] for piece in HOSTILE]
    yield Figure(
        "redaction of hostile text, worst growth for 8× the size", max(b / a for a, b in pairs), "×", at_most=20
    )
    yield Figure("redaction of hostile text, slowest", 0.16 / max(b for _, b in pairs), "M characters/s")
