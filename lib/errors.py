"""Failures that a user sees as one sentence: the cause, then the cure."""


class Problem(Exception):
    """The work could not be done."""

    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


class BadInput(Problem):
    """The usage or the input was wrong."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code=2)


class BadSettings(BadInput):
    """config.toml or store.toml cannot be trusted, so nothing may be recorded until it is mended."""


class StoreAway(Problem):
    """The store is absent, hung, read-only or full. Staged files wait for it."""
