"""Redaction's recall on invented secrets, and its speed in CPU time: on the recorded transcripts and on hostile text.

Each hostile text is timed at one size and at eight times that, so linear growth gives 8 and quadratic growth 64.
"""

import time

from lib.privacy.redaction import redact
from session.capture.scrubbing import Scrubber
from session.events import ToolCall, ToolResult
from tests.benchmarks.harness import Figure
from tests.benchmarks.unseen_secrets import OUTPUTS, TEXTS
from tests.support.machine import DATA

BEGIN, END = "-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----"
HOSTILE = [
    *("a", " ", "\\", "sk-", "eyJ-", "://a:", "://a:b/", "token=", "token=a(", 'token="', 'token=\\"', "token='a "),
    *("password: |\n ", "password ", "パスワードは「", "<private ", "<private>", "bearer ", "curl "),
    *("mysql -p", "mysql - "),
    *("--token=$A", "cookie:", "password=a.", "token=a_", f"{BEGIN} ", f"{END} a"),
    *("pass", "key", "password,a\n", "kind: Secret\ndata:\n", "A=", "echo ", "密码", "login !", "<private> a "),
]  # fmt: skip


def cpu_seconds(text):
    def once():
        started = time.process_time()
        redact(text)
        return time.process_time() - started

    return min(once(), once())


def missed():
    """The shapes whose secret is still there after redaction."""
    yield from (shape for shape, secret in TEXTS if secret in redact(shape.replace("§", secret)))
    for command, output, secret in OUTPUTS:
        call = ToolCall(id="1", at=0, call="c", name="Bash", input={"command": command})
        _, result = Scrubber().events([call, ToolResult(id="2", at=0, call="c", text=output.replace("§", secret))])
        if secret in result.text:
            yield command


def measure(scratch):
    total = len(TEXTS) + len(OUTPUTS)
    yield Figure(f"invented secrets redacted, of {total}", total - len(list(missed())))
    text = "".join(file.read_text("utf-8") for file in sorted(DATA.glob("recorded/**/*.jsonl")))
    yield Figure("redaction of recorded transcripts", len(text.encode()) / 1e6 / cpu_seconds(text), "MB/s")
    pairs = [[cpu_seconds(piece * (size // len(piece))) for size in (20_000, 160_000)] for piece in HOSTILE]
    yield Figure(
        "redaction of hostile text, worst growth for 8× the size", max(b / a for a, b in pairs), "×", at_most=20
    )
    yield Figure("redaction of hostile text, slowest", 0.16 / max(b for _, b in pairs), "M characters/s")
