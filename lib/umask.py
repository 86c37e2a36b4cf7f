"""Everything that we write is private to the user. A program that we hand over to gets the user's own umask back."""

import os

_earlier: list[int] = []


def make_private() -> None:
    _earlier.append(os.umask(0o077))


def restore() -> None:
    if _earlier:
        os.umask(_earlier[0])
