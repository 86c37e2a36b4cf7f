"""Results on stdout and warnings on stderr, without the command-line library."""

import sys

import msgspec


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def warn(message: str) -> None:
    print(f"episodic: {message}", file=sys.stderr)
