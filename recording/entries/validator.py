"""Where a value does not fit a schema. It imports nothing of ours, so that it can also run as a program."""

import json
import signal
import sys
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable


def first_fault(schema: dict[str, Any], value: Any) -> list[str]:
    """Returns the kind of the first fault followed by its details, or an empty list if the value fits."""
    # Without a registry of its own, jsonschema would fetch what it cannot find.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as missing:
        return ["outside", missing.ref]
    except RecursionError:
        return ["endless"]
    return ["value", error.json_path, error.message] if error else []


if __name__ == "__main__":
    seconds, schema, value = json.load(sys.stdin)
    signal.setitimer(signal.ITIMER_PROF, seconds)  # ends this process after that much CPU time, however busy the rest
    print(json.dumps(first_fault(schema, value)))
