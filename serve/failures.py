"""Turns an exception in a request into the sentence that the console or an MCP client shows."""

import sqlite3

from lib.errors import Problem


def explain(error: Exception) -> str:
    if isinstance(error, Problem):
        return str(error)
    if isinstance(error, OSError | sqlite3.Error):
        return f"{error}; `episodic doctor` checks this machine's folders."
    return f"Something unexpected went wrong ({error!r}); try `episodic doctor`."
