"""Makes each form act once, however often a double click or a reload sends it."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from starlette.responses import RedirectResponse, Response

from lib.text import fingerprint


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    location: str = ""
    """Where it led, once it has acted."""


class Submissions:
    """Remembers the forms that were submitted.

    Each showing of a form has its own key, so equal fields mean a repeat.
    """

    def __init__(self) -> None:
        self._known: dict[str, _Submission] = {}

    def once(self, path: str, fields: Iterable[tuple[str, str]], act: Callable[[], Response]) -> Response:
        """Calls `act`, unless this submission has acted already.

        A form that acts answers with a redirect, and a repeat gets the same one. A refused form may try again.
        """
        submission = self._known.setdefault(fingerprint(path, repr(list(fields))), _Submission())
        with submission.lock:
            if submission.location:
                return RedirectResponse(submission.location, 303)
            response = act()
            submission.location = response.headers.get("location", "")
            return response
