"""What the model servers' and the web pages' requests share."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from email.utils import parsedate_to_datetime
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float | None, exchange: Callable[[], T]) -> T:
    """Runs `exchange`, and raises TimeoutError if it takes longer than `seconds`.

    httpx's own timeout starts again with each byte, and does not cover a name lookup. So the exchange runs in a daemon
    thread, which unlike a ThreadPoolExecutor's can be abandoned.
    """
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(exchange())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds that a server asks us to wait, whether it gives a number or a date."""
    asked = headers.get("retry-after", "")
    try:
        return float(asked) if asked[:1].isdigit() else max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    except ValueError:
        return None
